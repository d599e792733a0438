//! Streaming, checkpoints and mishaps.

use std::process::{Child, Command, Stdio};

use crate::{Desk, FAITHFUL, assert_near};

/// Simulated rows, sorted by group, that need more room than the smallest cap leaves. The first file
/// spans several chunks, and neither file meets its levels in sorted order.
fn large() -> Desk {
    let row = |i: usize| {
        let (group, jitter) = (i / 100_000, (i * 7919 % 100_000) as f64 / 50_000.0);
        let (answer, town) =
            (if i.is_multiple_of(4) { "yes" } else { "no" }, ["Wells", "Ayr", "Bath"][i % (2 + group)]);
        format!("{:.12},{answer},{town},{}\n", 9.0 * group as f64 + jitter, 1 + group)
    };
    let file =
        |rows: std::ops::Range<usize>| format!("x,answer,town,n\n{}", rows.map(row).collect::<String>());
    Desk::new().with("a.csv", file(0..190_000)).with("b.csv", file(190_000..200_000))
}

#[test]
fn streaming_equals_memory() {
    let (desk, fit) = (
        large(),
        "fit a.csv b.csv b.csv a.csv -k 2 --weights n --column-family answer=bernoulli --tolerance 1",
    );
    let (held, streamed) = (desk.json(fit), desk.json(&format!("{fit} --memory 64M")));
    assert_eq!((&held["data"]["streamed"], &streamed["data"]["streamed"]), (&false.into(), &true.into()));
    assert_near(&streamed["log_likelihood"], held["log_likelihood"].as_f64().unwrap(), 1e-5);
    for report in [held, streamed] {
        let second = &report["model"]["components"][1];
        assert_near(&report["model"]["weights"][1], 2.0 / 3.0, 1e-4);
        assert_near(&second["gaussian"]["mean"][0], 9.999, 1e-3);
        assert_near(&second["bernoulli"]["p"][0], 0.25, 1e-4);
        assert_near(&second["categorical"]["p"][0][1], 1.0 / 3.0, 1e-4);
    }
    desk.refuses("fit a.csv a.csv a.csv a.csv -k 2 --memory 64M --bootstrap 9", "cannot stream");
}

#[test]
fn a_checkpoint_resumes_its_own_fit_only() {
    let desk = Desk::new().with("more.csv", format!("{FAITHFUL}3,70\n")).with("notes.txt", "mine");
    let fit = "fit faithful.csv -k 3 --covariance tied --effort 0 --checkpoint saved.json";
    let stopped = desk.json(&format!("{fit} --max-passes 3"));
    assert_eq!((&stopped["converged"], desk.has("saved.json")), (&false.into(), true));

    // A later build must resume it, so its hashes may not drift.
    let saved: serde_json::Value = serde_json::from_str(&desk.read("saved.json")).unwrap();
    assert_eq!(saved["data"], "4d60e4c8ff12a508");

    desk.refuses(&fit.replace("faithful", "more"), "other data");
    desk.refuses(&format!("{fit} --prior"), "other settings");
    desk.refuses(&fit.replace("saved.json", "notes.txt"), "not a checkpoint");
    desk.refuses(&fit.replace("-k 3", "-k 2..3"), "one model");

    let resumed = desk.json(fit);
    assert!(resumed["notices"].to_string().contains("resumed") && !desk.has("saved.json"));
    assert!(resumed["trace"][0].as_f64() > stopped["log_likelihood"].as_f64());
    assert_near(&resumed["log_likelihood"], desk.json(fit)["log_likelihood"].as_f64().unwrap(), 1e-3);
}

/// Starts a command, and waits until it `has_begun`.
fn started(desk: &Desk, words: &str, has_begun: impl Fn() -> bool) -> Child {
    let mut child = desk.command(words).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !has_begun() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child
}

#[test]
fn a_file_that_changes_between_passes_is_refused() {
    let desk = large();
    let endless = "fit a.csv a.csv a.csv -k 2 --memory 64M --effort 0 --tolerance 0 --checkpoint saved.json";
    let child = started(&desk, endless, || desk.has("saved.json"));
    let other = desk.read("a.csv").replace('9', "8");
    let desk = desk.with("a.csv", other);
    assert!(String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap().contains("a.csv changed"));
    assert!(desk.has("saved.json"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_fit_is_reported_and_saved_wherever_it_is_sent() {
    let desk = Desk::new();
    let failed = desk.command("fit faithful.csv -k 2 -o /dev/full").output().unwrap();
    assert_eq!(failed.status.code(), Some(1));
    assert!(String::from_utf8(failed.stdout).unwrap().contains("-1130.26"));

    let out = std::fs::File::create(desk.0.path().join("out")).unwrap();
    assert!(desk.command("fit faithful.csv -k 2 -o /dev/stdout").stdout(out).status().unwrap().success());
    let both = desk.read("out");
    let (report, model) = both.split_at(both.find('{').unwrap());
    assert!(report.contains("-1130.26") && em_families::Model::from_json(model).is_ok());
}

#[cfg(target_os = "linux")]
#[test]
fn under_ulimit_a_fit_streams_or_is_refused() {
    let row =
        |i: usize| Vec::from_iter((0..1500).map(|j| ((i + 3) * (j + 7) % 101).to_string())).join(",") + "\n";
    let desk = large().with("wide.csv", (0..40).map(row).collect::<String>());
    let limited = |words: &str| {
        let script = format!("ulimit -v 131072; exec {} {words} 2>&1", env!("CARGO_BIN_EXE_em"));
        let output = Command::new("sh").args(["-c", &script]).current_dir(&desk.0).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(limited(&format!("fit {} -k 2 --steps 0", "a.csv ".repeat(6))).contains("streamed"));
    assert!(limited("fit wide.csv -k 9 --prior").contains("raise ulimit"));
}

/// The standard output of a command that gets Ctrl-C.
#[cfg(unix)]
fn interrupted(child: Child) -> String {
    use rustix::process::{Pid, Signal, kill_process};

    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_model_so_far_and_leaves_no_draft() {
    let desk = Desk::new();
    let endless =
        "fit faithful.csv -k 2 --tolerance 0 --max-passes 1000000000 --checkpoint saved.json -o model.json";
    assert!(
        interrupted(started(&desk, endless, || desk.has("saved.json")))
            .contains("not converged: interrupted")
    );
    assert!(desk.read("model.json").contains("\"converged\": false"));
    assert_near(&desk.json("score model.json faithful.csv")["log_likelihood"], -1130.26, 0.05);

    let bootstrap = "fit faithful.csv -k 2 --bootstrap 1000000 -o fitted.json";
    assert!(interrupted(started(&desk, bootstrap, || desk.has("fitted.json"))).contains("-1130.26"));

    let files = || std::fs::read_dir(&desk.0).unwrap().count();
    let before = files();
    interrupted(started(&desk, "sample model.json -n 10000000000 -o rows.csv", || files() > before));
    assert_eq!(files(), before);
}
