//! Which columns are modelled, how cells are read, and where errors point.

use serde_json::json;

use crate::{Desk, FAITHFUL, assert_near};

#[test]
fn text_and_ids_are_left_out_and_gaps_are_counted() {
    let desk = Desk::new().with("a.csv", "id,site,x,y\n7,n,1,5\n3,s,2,\n9,n,6,8\n4,s,3,2\n");
    let (text, notices) = desk.both("fit a.csv -k 1 --covariance diagonal");
    assert!(
        text.contains("a.csv: 4 rows, 2 columns, 1 missing cell\nLeft out    id (an ID), site (text)\n"),
        "{text}"
    );
    assert_eq!(notices, "note: left out: id (an ID), site (text)\n");
    assert_near(
        &desk.json("fit a.csv -k 1 --covariance diagonal")["model"]["components"][0]["mean"][1],
        5.0,
        1e-3,
    );
}

#[test]
fn two_values_are_bernoulli_data() {
    let rows = "a,b,c,zeros,ones,name\nYES,2,false,0,1,Ann\nno,2,TRUE,0,1,Bo\nyes,2,false,0,1,Cy\nyes,1,false,0,1,Di\n";
    let desk = Desk::new().with("a.csv", rows).with("new.csv", "ones,zeros,c,b,a\n1,0,true,1,No\n");
    let model = &desk.json("fit a.csv -k 1 --family bernoulli -o model.json")["model"];
    assert_eq!(model["columns"], json!(["a", "b", "c", "zeros", "ones"]));
    assert_eq!((&model["levels"]["a"], &model["levels"]["b"]), (&json!(["no", "YES"]), &json!(["1", "2"])));
    for (column, p) in [0.75, 0.75, 0.25, 0.0, 1.0].into_iter().enumerate() {
        assert_near(&model["components"][0]["p"][column], p, 1e-6);
    }
    assert_near(&desk.json("score model.json new.csv")["log_likelihood"], 3.0 * 0.25f64.ln(), 1e-5);
}

#[test]
fn a_third_value_is_an_error_at_the_rarest() {
    let desk = Desk::new().with("a.csv", "a,b\n2,yes\n1,no\n0,maybe\n1,no\n0,yes\n");
    desk.refuses("fit a.csv -k 1 --family bernoulli", "a.csv: line 2, column 'a': '2' is a third value");
    desk.refuses("fit a.csv -k 1 --family bernoulli --columns b", "line 4, column 'b': 'maybe'");
}

#[test]
fn levels_and_labels_are_sorted() {
    let desk = Desk::new().with("a.csv", "code,word,group\n10,b,z\n9,C,y\n2,a,z\n9,a.,y\n");
    let report = desk.json("fit a.csv --family categorical --labels group");
    let model = &report["model"];
    assert_eq!(model["levels"], json!({"code": ["2", "9", "10"], "word": ["a", "a.", "b", "C"]}));
    assert_eq!(model["labels"], json!(["y", "z"]));
    assert_near(&model["components"][0]["p"][0][1], 1.0, 1e-6);
    assert!(report["notices"].to_string().contains("both 'a' and 'a.'"));
}

#[test]
fn labels_that_are_unknown_get_a_notice() {
    let desk = Desk::new().with("a.csv", "x,some,none,signs\n1,0,,1\n2,0,,1\n8,-1,,-1\n9,2,,-1\n");
    let fit = |labels: &str| format!("fit a.csv -k 2 --family poisson --columns x --labels {labels}");
    let report = desk.json(&fit("some"));
    assert_eq!(report["model"]["labels"], json!(["0", "2"]));
    assert!(report["notices"].to_string().contains("count as missing: '-1'"));
    assert!(desk.json(&fit("none"))["notices"].to_string().contains("'none' has no label"));
    desk.refuses(&fit("signs"), "-1 may be unknown or a class");
}

#[test]
fn a_row_of_weight_zero_is_ignored_whatever_it_holds() {
    let desk = Desk::new().with("a.csv", "x,a,b,n\n1,yes,0,3\noops,maybe,7,0\n5,no,1,1\n2,no,1,0\n");
    let report = desk.json("fit a.csv -k 1 --weights n --column-family b=bernoulli");
    assert_eq!(report["model"]["levels"], json!({"a": ["no", "yes"], "b": ["0", "1"]}));
    assert_near(&report["model"]["components"][0]["gaussian"]["mean"][0], 2.0, 1e-9);
    assert_eq!(report["n"], 4.0);
}

#[test]
fn files_are_matched_by_column_name() {
    let (first, rest) = FAITHFUL.split_at(FAITHFUL.match_indices('\n').nth(100).unwrap().0 + 1);
    let swapped: String =
        rest.lines().filter_map(|line| line.split_once(',')).map(|(a, b)| format!("{b}\t{a}\n")).collect();
    let desk = Desk::new().with("a.csv", first).with("b.tsv", format!("Waiting\tEruptions\n{swapped}"));
    assert_near(&desk.json("fit a.csv b.tsv -k 2")["log_likelihood"], -1130.264, 1e-3);

    let piped = desk
        .command("fit - b.tsv -k 2")
        .stdin(std::fs::File::open(desk.0.path().join("a.csv")).unwrap())
        .output();
    assert!(String::from_utf8(piped.unwrap().stdout).unwrap().contains("-1130.26"));
    desk.refuses("fit a.csv iris.csv -k 2", "iris.csv: there is no column 'eruptions'");
}

#[test]
fn errors_name_the_file_line_and_column() {
    let desk =
        Desk::new().with("a.csv", "n,w\n1,1\n2,1\n").with("b.csv", "# counts\nw,n\n1,3\n\n1,2.5\n-1,4\n");
    desk.refuses(
        "fit a.csv b.csv -k 1 --family poisson --columns n",
        "b.csv: line 5, column 'n': expected a whole",
    );
    desk.refuses("fit a.csv b.csv -k 1 --weights w", "b.csv: line 6, column 'w': a weight must");
    desk.refuses("fit faithful.csv -k 2 --columns wating", "the nearest name is 'waiting'");
    desk.refuses("fit absent.csv -k 2", "absent.csv");
}

#[test]
fn outputs_never_replace_inputs() {
    let desk = Desk::new().with("data.svg", FAITHFUL);
    desk.run("fit faithful.csv -k 1 -o model.json");
    for words in [
        "fit faithful.csv -k 1 -o ./faithful.csv",
        "fit data.svg -k 1 --plot data.svg",
        "fit faithful.csv -k 1 --checkpoint faithful.csv",
        "fit faithful.csv --start model.json -o model.json",
        "predict model.json faithful.csv -o faithful.csv",
        "impute model.json faithful.csv -o faithful.csv",
        "sample model.json -n 1 -o model.json",
    ] {
        desk.refuses(words, "is an input");
    }
    desk.refuses("fit faithful.csv -k 1 -o out.json --checkpoint ./out.json", "two outputs");
    assert_eq!(desk.read("faithful.csv"), FAITHFUL);
}

#[test]
fn options_settle_a_file_that_is_in_doubt() {
    let heights = format!("0\n{}", "160.5\n170.5\n".repeat(10));
    for (content, remedy, options, column, mean) in [
        (heights.as_bytes(), "--header", "--header", "0", 165.5),
        (heights.as_bytes(), "--no-header", "--no-header", "x1", 165.5 * 20.0 / 21.0),
        (b"rent;site\n617;a\n1,233;b\n", "--decimal", "--decimal point", "rent", 925.0),
        (b"rent;site\n617;a\n1,233;b\n", "--decimal", "--decimal comma", "rent", 309.1165),
        (b"rent;site\n617,5;a\n1.232,5;b\n", "--decimal", "--decimal ,", "rent", 925.0),
        (b"a:site\n1:x\n3:y\n", "--separator", "--separator :", "a", 2.0),
        (b"a\n1\n-999.0\n3\nrefused\n", "--missing", "--missing -999,Refused", "a", 2.0),
        (b"Gr\xf6\xdfe \x80\n1\n3\n", "--encoding", "--encoding windows-1252", "Größe €", 2.0),
    ] {
        let desk = Desk::new().with("a.csv", content);
        desk.refuses("fit a.csv -k 1", remedy);
        let model = &desk.json(&format!("fit a.csv -k 1 -o model.json {options}"))["model"];
        assert_eq!(model["columns"], json!([column]));
        assert_near(&model["components"][0]["mean"][0], mean, 1e-9);
        assert!(!desk.run(&format!("impute model.json a.csv {options}")).contains("-999"));
    }
}

#[test]
fn genotypes_need_exact_levels() {
    let desk = Desk::new().with("a.csv", "gene\naa\nAa\nAA\nAa\n.\n");
    desk.refuses("fit a.csv -k 1 --family categorical", "set --levels to exact");
    let report = desk.json("fit a.csv -k 1 --family categorical --levels exact -o model.json");
    assert_eq!(report["model"]["levels"]["gene"], json!(["AA", "Aa", "aa"]));
    assert_near(&desk.json("score model.json a.csv")["log_likelihood"], 6.0 * 0.5f64.ln(), 1e-9);
}

#[test]
fn an_empty_row_keeps_its_line_and_does_not_count() {
    let weighted = FAITHFUL.replace('\n', ",2\n").replacen(",2\n", ",w\n", 1);
    let desk = Desk::new().with("full.csv", &weighted).with("a.csv", weighted.replacen('\n', "\n,,\n", 2));
    for options in ["--weights w", "--columns eruptions,waiting --noise"] {
        let [full, gappy] =
            ["full", "a"].map(|name| desk.json(&format!("fit {name}.csv -k 2 -o model.json {options}")));
        assert_eq!((&full["bic"], &full["data"]), (&gappy["bic"], &gappy["data"]));
        let predicted = desk.run("predict model.json a.csv");
        let rows = crate::cells(&predicted);
        assert_eq!((rows.len(), desk.run("impute model.json a.csv").lines().count()), (274, 275));
        assert_near(&full["model"]["weights"][0], rows[0][1].parse().unwrap(), 1e-12);
        assert_near(&rows[0].last().unwrap().parse().unwrap(), 0.0, 1e-12);
    }
}

#[test]
fn a_column_that_starts_empty_is_judged_by_its_later_cells() {
    let desk = Desk::new()
        .with("a.csv", format!("x,note,late,never\n{}2,recheck,4,\n2,,6,\n", "1,,,\n3,,,\n".repeat(600)));
    let report = desk.json("fit a.csv -k 1 --covariance diagonal");
    assert_eq!(report["model"]["columns"], json!(["x", "late"]));
    assert_eq!(report["notices"][0], "left out: note (text), never (empty)");
}

#[test]
fn a_folder_is_one_table() {
    let desk = Desk::new();
    std::fs::create_dir_all(desk.0.path().join("parts/year=1")).unwrap();
    let desk = desk.with("parts/_SUCCESS", "").with("parts/.0.crc", [1, 2, 3]).with("parts/0.csv", "x,y\n");
    let desk = desk.with("parts/1.csv", "x,y\n1,5\n2,\n").with("parts/year=1/2.csv", "x,y\n6,7\n");
    let report = desk.json("fit parts -k 1 --covariance diagonal -o model.json");
    assert_near(&report["model"]["components"][0]["mean"][0], 3.0, 1e-9);
    assert_eq!(desk.run("impute model.json parts").lines().count(), 4);
    desk.refuses("predict model.json parts -o parts/1.csv", "is an input");
}

#[test]
fn single_precision_is_right_or_is_blamed() {
    let times = |origin: f64| {
        let rows = (0..60).map(|i| {
            format!("{},{}\n", f64::from(i * 7 % 11) / 10.0, origin + f64::from(i % 2 * 100 + i % 7))
        });
        format!("x,t\n{}", rows.collect::<String>())
    };
    let desk =
        Desk::new().with("near.csv", times(0.1)).with("far.csv", times(1.7e9)).with("huge.csv", times(1e30));
    assert_near(
        &desk.json("fit near.csv -k 2 --columns t --f32")["model"]["components"][0]["mean"][0],
        3.0,
        0.1,
    );
    desk.refuses("fit far.csv -k 2 --f32", "column 't' has more digits that matter");
    desk.refuses("fit far.csv -k 3 --f32 --columns t", "without --f32");
    desk.refuses("fit huge.csv -k 1 --f32", "without --f32");
}
