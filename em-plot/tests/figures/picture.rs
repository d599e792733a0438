//! Reading back what was drawn.

use em_plot::{Figure, FitPlot, Format};

/// A figure's SVG, parsed.
pub struct Picture {
    pub bytes: usize,
    pub texts: Vec<String>,
    /// The centre and fill of each circle.
    pub circles: Vec<(f64, f64, String)>,
    /// The stroke and points of each path.
    pub paths: Vec<(String, Vec<(f64, f64)>)>,
    /// The left, top and height of each bar.
    pub bars: Vec<[f64; 3]>,
    /// The left, top, width and height of every rectangle but the page, and its fill.
    pub blocks: Vec<([f64; 4], String)>,
}

impl Picture {
    pub fn of(name: &str, plot: FitPlot) -> Self {
        Self::of_figure(name, &plot.figure().unwrap())
    }

    pub fn of_figure(name: &str, figure: &Figure) -> Self {
        let png = figure.render(Format::Png).unwrap();
        assert!(png.starts_with(b"\x89PNG"));
        std::fs::write(format!("{}/{name}.png", env!("CARGO_TARGET_TMPDIR")), png).unwrap();
        let svg = String::from_utf8(figure.render(Format::Svg).unwrap()).unwrap();
        std::fs::write(format!("{}/{name}.svg", env!("CARGO_TARGET_TMPDIR")), &svg).unwrap();
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{name}");
        let document = roxmltree::Document::parse(&svg).unwrap();
        let all = |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
        let word = |node: roxmltree::Node, key| node.attribute(key).unwrap_or_default().to_owned();
        let number = |node, key| word(node, key).parse::<f64>().unwrap();
        let points = |path: String| {
            let numbers: Vec<f64> = path.split([' ', ',']).filter_map(|word| word.parse().ok()).collect();
            numbers.chunks(2).map(|pair| (pair[0], pair[1])).collect()
        };
        let bars = all("rect").filter(|&node| word(node, "fill") == "#D4D4D4");
        Self {
            bytes: svg.len(),
            blocks: all("rect")
                .skip(1)
                .map(|node| (["x", "y", "width", "height"].map(|key| number(node, key)), word(node, "fill")))
                .collect(),
            texts: all("text").filter_map(|node| node.text()).map(|text| text.trim().into()).collect(),
            circles: all("circle")
                .map(|node| (number(node, "cx"), number(node, "cy"), word(node, "fill")))
                .collect(),
            paths: all("polyline").map(|node| (word(node, "stroke"), points(word(node, "points")))).collect(),
            bars: bars.map(|node| ["x", "y", "height"].map(|key| number(node, key))).collect(),
        }
    }

    pub fn has(&self, text: &str) -> bool {
        self.texts.iter().any(|own| own == text)
    }

    pub fn says(&self, phrase: &str) -> bool {
        self.texts.join(" ").contains(phrase)
    }

    pub fn ellipses(&self) -> Vec<&[(f64, f64)]> {
        self.paths.iter().map(|path| &path.1[..]).filter(|points| points.len() == 73).collect()
    }

    /// The coloured curves. One that is dashed, or leaves the axes, is a run of paths of one colour.
    pub fn curves(&self) -> usize {
        let runs = self.paths.chunk_by(|a, b| a.0 == b.0).filter(|run| run[0].0[1..3] != run[0].0[5..]);
        runs.filter(|run| run.iter().map(|path| path.1.len()).sum::<usize>() > 20).count()
    }
}
