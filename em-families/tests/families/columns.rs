//! Levels, labels and settings.

use em_families::{Column, Families, Holds, Kind, Matching, Plan, Refusal, Role, Schema, Setting, Settings};

const CATEGORICAL: Role = Role::Modelled(Kind::Categorical);

fn levels(role: Role, values: &[&str]) -> Result<Vec<String>, Refusal> {
    let mut column = Column::new("a", role);
    column.learn(values.iter().copied())?;
    column.settle()?;
    Ok(column.levels().unwrap().to_vec())
}

#[test]
fn numbers_sort_by_value_and_before_words() -> Result<(), Refusal> {
    let values =
        ["b", "10", "NA", "−2", "Al", "1,5", "1.5", "TRUE", "1", "-0", "0", "1,000", " al ", "0,125"];
    assert_eq!(levels(CATEGORICAL, &values)?, ["−2", "-0", "0,125", "TRUE", "1,5", "10", "1,000", "Al", "b"]);
    Ok(())
}

#[test]
fn a_stored_level_is_found_by_its_own_name() {
    let known = ["1", "true", "NA"].map(String::from);
    let column = Column::settled("a", CATEGORICAL, Some(&known));
    assert_eq!(
        ["1.0", "TRUE", "NA", "yes"].map(|cell| column.number(cell)),
        [Some(0.0), Some(1.0), Some(2.0), None]
    );
    assert!(column.number("null").is_some_and(f64::is_nan));
    assert_eq!(Column::settled("a", Role::Labels, Some(&["-1".into()])).number("-1"), Some(0.0));
}

#[test]
fn the_label_minus_one_is_unknown_unless_it_may_be_a_class() -> Result<(), Refusal> {
    assert_eq!(levels(Role::Labels, &["1", "-1", "0", "-1.0"])?, ["0", "1"]);
    assert_eq!(levels(Role::Labels, &["1", "NA"])?, ["1"]);
    assert!(levels(Role::Labels, &["1", "-1"]).unwrap_err().to_string().contains("unknown or a class"));
    assert_eq!(levels(CATEGORICAL, &["1", "-1"])?, ["-1", "1"]);
    Ok(())
}

#[test]
fn one_of_two_values_keeps_its_meaning() -> Result<(), Refusal> {
    for (only, both) in
        [("YES", ["no", "YES"]), ("0", ["0", "1"]), ("2", ["1", "2"]), ("red", ["not red", "red"])]
    {
        assert_eq!(levels(Role::Modelled(Kind::Bernoulli), &[only])?, both);
    }
    Ok(())
}

#[test]
fn a_refusal_names_its_setting() {
    let schema =
        Schema::new(&Families::Single(Kind::Poisson), &[("a".into(), Holds::Numbers)], &Settings::default());
    let two = Settings { k: vec![2], ..Settings::default() };
    for (settings, expected) in [
        (Settings::default(), Setting::K),
        (Settings { df: Some(4.0), ..two.clone() }, Setting::Df),
        (Settings { fixed: vec![("rates".into(), None)], ..two }, Setting::Start),
    ] {
        let refusal = Plan::new(settings, schema.clone()).unwrap_err();
        assert!(matches!(refusal, Refusal::Setting { setting, .. } if setting == expected), "{refusal}");
    }
}

#[test]
fn codes_are_not_merged_unasked() -> Result<(), Refusal> {
    assert_eq!(levels(CATEGORICAL, &["agree", "Agree", "AGREE", "f", "F", "2", "2.0"])?, ["2", "agree", "f"]);
    for codes in
        [&["AA", "Aa", "aa"][..], &["250.1", "250.10"], &["007", "7"], &["AABB", "AaBb"], &["mM", "mm"]]
    {
        assert!(matches!(levels(CATEGORICAL, codes), Err(Refusal::Twins { .. })), "{codes:?}");
        for (matching, kept) in [(Matching::Exact, codes.len()), (Matching::Loose, 1)] {
            let mut column = Column::new("code", CATEGORICAL);
            column.match_levels(matching);
            column.learn(codes.iter().copied())?;
            column.settle()?;
            // A saved model reads the same cells in the same way.
            let saved = Column::settled("code", CATEGORICAL, column.levels());
            assert_eq!(saved.levels().unwrap(), &codes[..kept]);
            assert_eq!(saved.number(codes[1]), Some(1.min(kept - 1) as f64));
        }
    }
    Ok(())
}
