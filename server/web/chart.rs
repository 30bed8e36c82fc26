//! Bar charts, as the path of an SVG image that stretches to fit.

const HEIGHT: u64 = 100;
/// One failure among 100,000 tests must still show.
const LEAST_HEIGHT: u64 = 10;
const STEP: usize = 5;
/// Fewer bars than this do not grow wider to fill the chart.
const LEAST_SLOTS: usize = 24;

pub struct Chart {
    pub view_box: String,
    pub path: String,
}

impl Chart {
    /// Takes values newest first, and draws the newest on the right. `top` is the value that fills the height.
    pub fn new(values: &[u32], top: u32) -> Self {
        let slots = values.len().max(LEAST_SLOTS);
        let bar = |(index, &value): (usize, &u32)| {
            let height = (u64::from(value) * HEIGHT / u64::from(top.max(value))).max(LEAST_HEIGHT);
            format!("M{} {HEIGHT}v-{height}h{}v{height}", (slots - 1 - index) * STEP, STEP - 1)
        };
        let bars = values.iter().enumerate().filter(|&(_, &value)| value > 0).map(bar);
        Self { view_box: format!("0 0 {} {HEIGHT}", slots * STEP), path: bars.collect() }
    }
}
