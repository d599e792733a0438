//! Streaming and checkpoints.

use crate::{Desk, FAITHFUL, assert_near};

/// Simulated rows, sorted by group, that need more room than the smallest cap leaves. The first file
/// spans several chunks, and neither file meets its levels in sorted order.
fn large() -> Desk {
    let row = |i: usize| {
        let (group, jitter) = (i / 100_000, (i * 7919 % 1000) as f64 / 500.0);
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

    desk.refuses(&fit.replace("faithful", "more"), "other data");
    desk.refuses(&format!("{fit} --prior"), "other settings");
    desk.refuses(&fit.replace("saved.json", "notes.txt"), "not a checkpoint");
    desk.refuses(&fit.replace("-k 3", "-k 2..3"), "one model");

    let resumed = desk.json(fit);
    assert!(resumed["notices"].to_string().contains("resumed") && !desk.has("saved.json"));
    assert!(resumed["trace"][0].as_f64() > stopped["log_likelihood"].as_f64());
    assert_near(&resumed["log_likelihood"], desk.json(fit)["log_likelihood"].as_f64().unwrap(), 1e-3);
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_model_so_far() {
    use rustix::process::{Pid, Signal, kill_process};

    let desk = Desk::new();
    let endless =
        "fit faithful.csv -k 2 --tolerance 0 --max-passes 1000000000 --checkpoint saved.json -o model.json";
    let mut child = desk.command(endless).stdout(std::process::Stdio::piped()).spawn().unwrap();
    while !desk.has("saved.json") && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8(output.stdout).unwrap().contains("not converged: interrupted"));
    assert!(desk.read("model.json").contains("\"converged\": false"));
    assert_near(&desk.json("score model.json faithful.csv")["log_likelihood"], -1130.26, 0.05);
}
