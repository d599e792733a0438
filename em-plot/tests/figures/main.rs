//! What the figures of all kinds of fit hold. Each is left in `target/tmp` to be looked at.

mod picture;

use em_core::{Em, Mixture, Noise, Start};
use em_families::{Kind, Model, Spec, Structure};
use em_plot::{Axis, Figure, FitPlot, Format, PAGE, Panel, Part, Style};
use picture::Picture;
use serde_json::{Value, json};

/// The units of an SVG's coordinates in a pixel.
const UNITS: f64 = 4.0;

/// A model with equal weights unless it gives others, and rows drawn from it.
fn simulate(mut file: Value, n: usize) -> (Model, Vec<f64>) {
    let k = file["components"].as_array().unwrap().len();
    let keys = file.as_object_mut().unwrap();
    keys.entry("weights").or_insert(json!(vec![1.0 / k as f64; k]));
    keys.entry("family").or_insert("gaussian".into());
    keys.insert("format".into(), 1.into());
    let model = Model::from_json(&file.to_string()).unwrap();
    let cells = model.mixture.sample(n, 0).unwrap().cells;
    (model, cells)
}

fn draw(name: &str, file: Value, n: usize) -> Picture {
    let (model, cells) = simulate(file, n);
    Picture::of(name, FitPlot::new(&model, &cells))
}

fn normal(mean: impl Into<Value>, covariance: impl Into<Value>) -> Value {
    json!({"mean": mean.into(), "covariance": covariance.into()})
}

fn names(d: usize) -> Vec<String> {
    (0..d).map(|column| format!("x{column}")).collect()
}

fn two_clouds() -> Value {
    json!({"columns": ["a", "b"], "components": [normal([0, 0], [[1.0, 0.8], [0.8, 1.0]]), normal([3, 0], [0.5, 2.0])]})
}

#[test]
fn the_extension_gives_the_format() {
    assert_eq!((Format::of("a.b.SVG").unwrap(), Format::of("a.png").unwrap()), (Format::Svg, Format::Png));
    for name in ["a.pdf", "svg", ""] {
        assert!(Format::of(name).unwrap_err().to_string().contains(".svg or .png"));
    }
}

#[test]
fn the_bars_and_the_sum_of_the_curves_have_one_area() {
    let file =
        json!({"columns": ["x"], "weights": [0.3, 0.7], "components": [normal([0], 1), normal([4], 2)]});
    let (model, cells) = simulate(file, 5000);
    let rounded: Vec<f64> = cells.iter().map(|x| (4.0 * x).round() / 4.0).collect();
    let picture = Picture::of("histogram", FitPlot::new(&model, &rounded));
    // Coordinates are rounded, so the pitch is taken over ten bars.
    let pitch = picture.bars.windows(11).map(|run| (run[10][0] - run[0][0]) / 10.0).fold(f64::MAX, f64::min);
    let bars: f64 = picture.bars.iter().map(|bar| pitch * bar[2]).sum();
    let area = |stroke: &str| {
        let curve = &picture.paths.iter().find(|path| path.0 == stroke && path.1.len() > 9).unwrap().1;
        let floor = picture.bars[0][1] + picture.bars[0][2];
        curve.windows(2).map(|pair| (pair[1].0 - pair[0].0) * (floor - pair[0].1)).sum::<f64>()
    };
    assert!((area("#222222") / bars - 1.0).abs() < 0.01 && (area("#0072B2") / bars - 0.3).abs() < 0.01);
    assert!(picture.has("0: 30%") && picture.has("sum"));
}

#[test]
fn an_ellipse_holds_the_share_of_rows_that_it_should() {
    let file = json!({"columns": ["a", "b"], "components": [normal([5, -2], [[4.0, -5.0], [-5.0, 9.0]])]});
    let picture = draw("ellipse", file, 3000);
    let outline = picture.ellipses()[0];
    let is_inside = |dot: &&(f64, f64, String)| {
        outline.windows(2).all(|side| {
            (side[1].0 - side[0].0) * (dot.1 - side[0].1) < (side[1].1 - side[0].1) * (dot.0 - side[0].0)
        })
    };
    let share = picture.circles.iter().filter(is_inside).count() as f64 / 3000.0;
    assert!((share - (1.0 - (-2f64).exp())).abs() < 0.02, "{share}");
}

#[test]
fn a_million_rows_give_a_small_file() {
    let picture = draw("million", two_clouds(), 1_000_000);
    assert!(picture.bytes < 400_000 && picture.says("Darker cells"));
    // The only dots are those of the key.
    assert!(picture.circles.len() == 2 && picture.blocks.len() > 1000);
    // The fullest cell of the first cloud is at the centre of its ellipse.
    let (fullest, outline) =
        (picture.blocks.iter().find(|block| block.1 == "#0072B2").unwrap().0, picture.ellipses()[0]);
    let centre = outline[1..].iter().fold((0.0, 0.0), |sum, at| (sum.0 + at.0 / 72.0, sum.1 + at.1 / 72.0));
    assert!(
        (fullest[0] - centre.0).abs() < 3.0 * fullest[2] && (fullest[1] - centre.1).abs() < 3.0 * fullest[3]
    );
}

#[test]
fn names_stay_text() {
    for (name, shown) in [
        ("$a_1$ {x} \\$ \\", "$a_1$ {x} \\$ \\"),
        ("\x1b[0m\n\0\u{ffff}", r"\u{1b}[0m\n\u{0}\u{ffff}"),
        ("]]></text><script>", "]]></text><script>"),
        ("<b>&", "<b>&"),
    ] {
        let mut file = two_clouds();
        (file["columns"][0], file["columns"][1]) =
            (name.into(), format!("{}end", "Größe ".repeat(900)).into());
        file["labels"] = json!([name, "other"]);
        let picture = draw("names", file, 50);
        assert!(picture.has(shown) && picture.has(&format!("{shown}: 50%")), "{:?}", picture.texts);
        assert!(picture.texts.iter().any(|text| text.contains('…') && text.ends_with("end")));
    }
}

#[test]
fn timestamps_tiny_values_and_constants_draw() {
    let at = |time: f64, size: f64| normal([1.75e12 + time, 7.0, size], [1e6, 1.0, 1e-20]);
    let file = json!({"columns": ["time", "same", "size"], "components": [at(2e4, 1e-9), at(2.6e4, 1.5e-9)]});
    let (model, mut cells) = simulate(file, 400);
    cells.iter_mut().skip(1).step_by(3).for_each(|cell| *cell = 7.0);
    let picture = Picture::of("magnitudes", FitPlot::new(&model, &cells));
    assert!(picture.has("+ 1.75e12") && picture.has("× 1e−9") && picture.says("not drawn: same"));
    assert_eq!((picture.circles.len(), picture.ellipses().len()), (400 + 2, 2));

    let (model, _) = simulate(json!({"columns": ["x"], "components": [normal([7], 1e-12)]}), 1);
    assert_eq!(Picture::of("constant", FitPlot::new(&model, &[7.0; 5])).bars.len(), 1);
}

#[test]
fn a_spike_does_not_flatten_the_rest() {
    let components = [normal([0], 1e-12), normal([50], 100), normal([90], 1e-4)];
    let (model, mut cells) = simulate(json!({"columns": ["spend"], "components": components}), 3000);
    cells.iter_mut().filter(|cell| cell.abs() < 0.1).for_each(|cell| *cell = 0.0);
    let picture = Picture::of("spike", FitPlot::new(&model, &cells));
    assert!(picture.has("0 ↑") && picture.has("around component 2") && !picture.has("around component 0"));
    assert!(picture.bars.iter().filter(|bar| bar[2] > 150.0 * UNITS).count() > 8);
}

#[test]
fn a_speck_gets_a_close_up() {
    let components = [normal([0, 0], 1e10), normal([1e6, 1e6], 1e-2)];
    let picture = draw("speck", json!({"columns": ["a", "b"], "components": components}), 400);
    assert!(picture.has("around component 1") && !picture.has("around component 0"));
}

#[test]
fn a_few_columns_are_drawn_in_pairs_with_missing_cells_hollow() {
    let components = [normal([0, 0, 0, 0], 1), normal([4, 1, 0, 3], 0.5), normal([0, 4, 4, 6], [1, 2, 1, 1])];
    let (model, mut cells) = simulate(json!({"columns": names(4), "components": components}), 300);
    cells.iter_mut().step_by(40).for_each(|cell| *cell = f64::NAN);
    let picture = Picture::of("pairs", FitPlot::new(&model, &cells));
    assert_eq!(picture.ellipses().len(), 6 * 3);
    assert_eq!(picture.circles.iter().filter(|dot| dot.2 == "none").count(), 3 * 30);
}

#[test]
fn the_projection_finds_two_telling_columns_among_200() {
    let spreads: Vec<f64> = (0..200).map(|column| if column % 50 == 20 { 1.0 } else { 1e4 }).collect();
    let shifted = |by: usize| {
        normal(Vec::from_iter((0..200).map(|column| if column == by { 9 } else { 0 })), &spreads[..])
    };
    let file = json!({"columns": names(200), "covariance": "diagonal", "weights": [0.5, 0.3, 0.2], "components": [shifted(200), shifted(70), shifted(120)]});
    let picture = draw("projection", file, 600);
    assert!(picture.says("led by x70") && picture.says("led by x120") && picture.says("16 of 200"));
}

#[test]
fn many_components_are_numbered() {
    let components: Vec<_> = (0..20).map(|j| normal([5 * (j % 5), 5 * (j / 5)], 0.6)).collect();
    let picture = draw("many", json!({"columns": ["a", "b"], "components": components}), 2000);
    assert!(picture.has("19") && picture.has("19: 5%") && picture.curves() == 20);
}

#[test]
fn heavy_tails_and_noise_draw() {
    let student = |x: f64| json!({"mean": [x, x], "scale": 1, "df": 1.5});
    let picture = draw(
        "student",
        json!({"family": "student-t", "columns": ["a", "b"], "components": [student(0.0), student(6.0)]}),
        2000,
    );
    assert!(picture.says("2 scale units") && picture.says("beyond the axes"));

    let (mut model, mut cells) = simulate(two_clouds(), 400);
    cells.extend((0..80).map(|i| f64::from(i * i * 37 % 199) / 10.0 - 9.0));
    let noise = Some(Noise { weight: 0.1, volume: 400.0 });
    model.mixture = Mixture::with_noise(vec![0.45; 2], model.mixture.components().to_vec(), noise).unwrap();
    let picture = Picture::of("noise", FitPlot::new(&model, &cells));
    assert!(picture.has("noise: 10%") && (380..420).contains(&picture.circles.len()));
}

#[test]
fn weighted_counts_get_a_bar_each() {
    let file = json!({"family": "poisson", "columns": ["deaths"], "weights": [0.36, 0.64], "components": [{"rate": [1.26]}, {"rate": [2.66]}]});
    let (model, _) = simulate(file, 1);
    // Daily death notices in The Times, 1910 to 1912 (Hasselblad 1969).
    let (counts, days) =
        (Vec::from_iter((0..10).map(f64::from)), [162., 267., 271., 185., 111., 61., 27., 8., 3., 1.]);
    let picture = Picture::of("counts", FitPlot::new(&model, &counts).weighted(&days));
    assert_eq!(picture.bars.len(), 10);
    let per_day = picture.bars[2][2] / days[2];
    assert!(picture.bars.iter().zip(days).all(|(bar, n)| (bar[2] - n * per_day).abs() <= 1.0));
}

#[test]
fn varying_trials_are_an_axis() {
    let file = json!({"format": 1, "family": "binomial", "columns": ["hits"], "trials": "shots", "weights": [0.5, 0.5], "components": [{"p": [0.2]}, {"p": [0.6]}]});
    let cells: Vec<f64> =
        (0..60).flat_map(|n| [n * ([2, 6][n % 2] + n % 3) / 11, n]).map(|n| n as f64).collect();
    let picture = Picture::of("funnel", FitPlot::new(&Model::from_json(&file.to_string()).unwrap(), &cells));
    assert!(picture.has("hits / shots") && picture.circles.len() == 59 + 2);
}

#[test]
fn a_mixed_model_shows_every_column() {
    let component = |mean: f64, p: f64| {
        json!({"gaussian": normal([mean], 60), "poisson": {"rate": [mean / 10.0]}, "bernoulli": {"p": [p, 1.0 - p]},
               "categorical": {"p": [[p, 0.9 - p, 0.1]]}})
    };
    let file = json!({"family": "mixed", "columns": ["age", "visits", "smokes", "runs", "home"],
        "families": ["gaussian", "poisson", "bernoulli", "bernoulli", "categorical"],
        "levels": {"smokes": ["no", "yes"], "home": ["city", "town", "farm"]},
        "components": [component(30.0, 0.2), component(55.0, 0.7)]});
    let picture = draw("mixed", file, 500);
    assert!(
        ["age", "visits", "smokes = yes", "runs", "home", "farm", "rate"]
            .iter()
            .all(|text| picture.has(text))
    );
}

#[test]
fn the_trace_and_the_strip_follow_the_iterations() {
    let (mut model, cells) = simulate(two_clouds(), 300);
    let start = json!({"columns": ["a", "b"], "components": [normal([1, 2], 2), normal([2, 3], 2)]});
    let em = Em::new(model.spec.family().unwrap(), 2).start(Start::Model(simulate(start, 1).0.mixture));
    let fit = |steps| em.clone().steps(steps).fit(em_core::Rows::row_major(&cells, 2)).unwrap();
    let (iterations, last) = (Vec::from_iter((0..27).map(|steps| (steps, fit(steps).mixture))), fit(26));
    model.mixture = last.mixture;
    let picture = Picture::of(
        "iterations",
        FitPlot::new(&model, &cells).trace(&last.report.trace).iterations(&iterations),
    );
    assert!(picture.has("iteration 0") && picture.has("iteration 26") && picture.has("log-likelihood"));
    assert_eq!(picture.curves(), 2 * 5);
}

#[test]
fn a_replay_starts_far_off_and_ends_in_the_colours_of_the_fit() {
    // A fit would number these the other way round.
    let (model, cells) =
        simulate(json!({"columns": ["a", "b"], "components": [normal([6, 0], 1), normal([0, 0], 1)]}), 300);
    let picture = Picture::of("replay", FitPlot::new(&model, &cells).parts(&[Part::Iterations, Part::Trace]));
    let last = &picture.ellipses()[picture.ellipses().len() - 2..];
    assert!(last[0][0].0 > last[1][0].0 && picture.has("iteration 0") && picture.says("It reaches the fit"));
}

fn survey(items: usize, levels: impl Fn(usize) -> usize) -> Value {
    let chances = |count: usize, is_rising: bool| -> Vec<f64> {
        let share = |level: usize| {
            2.0 * if is_rising { level + 1 } else { count - level } as f64 / (count * (count + 1)) as f64
        };
        (0..count).map(share).collect()
    };
    let class =
        |is_rising| json!({"p": Vec::from_iter((0..items).map(|item| chances(levels(item), is_rising)))});
    json!({"family": "categorical", "columns": names(items), "components": [class(true), class(false)]})
}

#[test]
fn each_level_has_its_share_of_a_bar() {
    let picture = draw("levels", survey(2, |item| [4, 40][item]), 50);
    assert_eq!(picture.blocks.len(), 2 * 44);
    let widths = Vec::from_iter(picture.blocks[..8].iter().map(|block| block.0[2]));
    let whole: f64 = widths[..4].iter().sum();
    assert!(
        widths
            .iter()
            .zip([1, 2, 3, 4, 4, 3, 2, 1])
            .all(|(width, tenths)| (width / whole - f64::from(tenths) / 10.0).abs() < 0.003)
    );
}

#[test]
fn the_default_fits_a_page_and_what_is_asked_for_is_all_drawn() {
    let (model, cells) = simulate(survey(40, |item| 2 + item % 3), 50);
    let (plot, all) = (FitPlot::new(&model, &cells), names(40));
    assert!(plot.figure().unwrap().height() <= PAGE && Picture::of("page", plot).says("of 40"));
    let long = Picture::of("long", plot.columns(&all));
    assert!(all.iter().all(|name| long.has(name)));
    let few = Picture::of("few", plot.columns(&all[7..9]));
    assert!(few.has("x8") && !few.has("x9"));
    assert!(plot.parts(&[Part::Shares]).figure().unwrap_err().to_string().contains("needs a covariate"));
    assert!(
        plot.columns(&["y".into()]).figure().unwrap_err().to_string().contains("'y' is not in the model")
    );
}

#[test]
fn intervals_are_drawn_to_scale() {
    let (model, cells) =
        simulate(json!({"columns": ["x"], "components": [normal([0], 1), normal([5], 1)]}), 200);
    let bootstrap = model.spec.em(2).unwrap().bootstrap(&model.mixture, &cells, 30).unwrap();
    let picture = Picture::of(
        "intervals",
        FitPlot::new(&model, &cells).intervals(&bootstrap).parts(&[Part::Intervals]),
    );
    // After the key and the weights come the means.
    let line = |stroke| &picture.paths.iter().filter(|path| path.0 == stroke).nth(2).unwrap().1;
    let ends = [line("#0072B2"), line("#E69F00")].map(|line| [line[0].0, line[1].0]).concat();
    let values = [0, 1].map(|j| bootstrap.estimates[j][1].interval).concat();
    let scale = (ends[3] - ends[0]) / (values[3] - values[0]);
    assert!(
        picture.has("mean: x")
            && (1..3).all(|at| (ends[at] - ends[0] - scale * (values[at] - values[0])).abs() < 2.0)
    );
}

#[test]
fn axes_have_plain_numbers_whole_names_and_logarithms_for_skewed_times() {
    let name = "the_yearly_income_of_the_household_before_any_tax_or_transfer";
    let file = json!({"columns": ["a", name], "components": [normal([0.0002, 2.5e6], [1e-8, 1e12])]});
    let picture = draw("plain", file, 200);
    assert!(picture.has("2,000,000") && picture.says("0.0002") && picture.texts.concat().contains(name));
    let file =
        json!({"family": "lognormal", "columns": ["days"], "components": [{"log_mean": [4], "log_sd": [2]}]});
    let picture = draw("logarithmic", file, 2000);
    // The bars are then a bell about e⁴, which is the median.
    let tallest = picture.bars.iter().max_by(|a, b| a[2].total_cmp(&b[2])).unwrap();
    let peak = picture
        .paths
        .iter()
        .filter(|path| path.0 == "#0072B2")
        .flat_map(|path| &path.1)
        .skip(2)
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .unwrap();
    assert!(
        ["1", "10", "100", "1000"].iter().all(|tick| picture.has(tick))
            && (peak.1 - tallest[1]).abs() < 0.15 * tallest[2]
    );
}

#[test]
fn a_choice_has_a_line_for_each_structure() {
    let (mut model, cells) = simulate(two_clouds(), 400);
    let specs = Structure::all().map(|structure| Spec { structure, ..Spec::new(Kind::Gaussian) });
    let families = specs.iter().map(|spec| spec.family().unwrap());
    let select = Em::new(model.spec.family().unwrap(), 1).select(1..=6).among(families);
    let selection = select.fit(em_core::Rows::row_major(&cells, 2)).unwrap();
    (model.spec, model.mixture) =
        (specs[selection.chosen().family].clone(), selection.best().mixture.clone());
    let codes = Structure::all().map(Structure::code);
    let picture = Picture::of("choice", FitPlot::new(&model, &cells).choice(&selection, &codes));
    assert!(codes.iter().all(|code| picture.has(code)));
    assert!(picture.has(&format!("BIC chooses k = 2, {}", codes[selection.chosen().family])));
}

#[test]
fn bad_rows_are_refused() {
    let (model, cells) = simulate(two_clouds(), 4);
    let plots = [
        FitPlot::new(&model, &[]),
        FitPlot::new(&model, &cells[1..]),
        FitPlot::new(&model, &[0.0, f64::INFINITY]),
        FitPlot::new(&model, &cells).weighted(&[1.0]),
        FitPlot::new(&model, &cells).weighted(&[0.0; 4]),
    ];
    assert!(plots.iter().all(|plot| plot.figure().is_err()));
}

#[test]
fn a_line_is_cut_where_it_leaves_the_axes() {
    let mut panel = Panel::new(Axis::new("x", 0.0, 1.0), Axis::new("y", 0.0, 1.0));
    panel.line([(0.0, 0.0), (0.5, 2.0), (1.0, 0.0), (1e300, -1e300)], Style::series(0));
    panel.line([(0.0, 0.0), (0.25, 1.0)], Style::series(1));
    panel.line([(2.0, 0.0), (2.0, 1.0), (f64::NAN, 0.5), (0.5, 0.5)], Style::series(2));
    let paths = Picture::of_figure("cut", &Figure::default().row(200.0, [panel])).paths;
    let pieces = |stroke| Vec::from_iter(paths.iter().filter(|path| path.0 == stroke).map(|path| &path.1));
    let (cut, within, outside) = (pieces("#0072B2"), pieces("#E69F00"), pieces("#009E73"));
    assert_eq!((cut.len(), cut[0], outside.len()), (2, within[0], 0));
}

#[test]
fn any_range_draws_the_same_twice() {
    let ends = [0.0, 1e-300, 3e-300, 1.0, 1.0 + 1e-13, -1e300, 1e300, f64::MAX, f64::INFINITY, f64::NAN];
    for (low, high) in ends.into_iter().flat_map(|low| ends.map(|high| (low, high))) {
        let mut panel = Panel::new(Axis::new("x", low, high), Axis::around("y", [low, high]).whole());
        panel.dotted_line(&ends.map(|end| (end, low)), Style::series(7));
        let figure = Figure::default().row(100.0, [panel]);
        let svg = String::from_utf8(figure.render(Format::Svg).unwrap()).unwrap();
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{low:e} to {high:e}");
        assert_eq!(svg.as_bytes(), figure.render(Format::Svg).unwrap());
    }
}

#[test]
fn empty_and_crowded_panels_draw() {
    let mut panel = Panel::new(Axis::named(names(300)), Axis::named(Vec::new())).titled("crowded");
    panel.dotted_line(&[(0.0, 0.0), (0.0, 0.0), (299.0, 0.0)], Style::series(13).hollow());
    panel.tag((1.0, 0.0), "tag");
    let figure = Figure::default()
        .row(50.0, [panel.clone(), Panel::image(&[], Style::INK)])
        .row(f64::NAN, vec![panel; 60])
        .row(50.0, []);
    let picture = Picture::of_figure("crowded", &figure);
    assert!(picture.has("crowded") && picture.has("tag") && picture.has("x100") && !picture.has("x101"));
}

#[test]
fn a_regression_is_drawn_through_its_rows_though_a_square_is_a_predictor_too() {
    let file = json!({
        "format": 1, "family": "gaussian", "columns": ["y"], "predictors": ["x", "square"], "weights": [1],
        "components": [{"intercept": 1, "coefficients": {"x": -4, "square": 1}, "variance": 1}],
    });
    let model = Model::from_json(&file.to_string()).unwrap();
    let cells: Vec<f64> =
        (0..=20).map(|at| f64::from(at) / 4.0).flat_map(|x| [1.0 - 4.0 * x + x * x, x, x * x]).collect();
    let picture = Picture::of_figure(
        "parabola",
        &Figure::default().row(300.0, [FitPlot::new(&model, &cells).panel().unwrap()]),
    );
    let curve = &picture.paths.iter().max_by_key(|path| path.1.len()).unwrap().1;
    let is_on_curve =
        |(x, y, _): &(f64, f64, String)| curve.iter().any(|point| (point.0 - x).hypot(point.1 - y) < UNITS);
    assert!(picture.circles.len() == 21 && picture.circles.iter().all(is_on_curve));
}
