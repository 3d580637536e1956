use usbstack_serial::{ErrorKind, Result};

/// A receiver samples in the middle of each bit, so over a frame the two ends may drift by under 5% between them.
const TOLERANCE_PERCENT: f64 = 3.0;

/// Of a chip's `choices`, each a rate and the setting that gives it, the first that is nearest to `baud`.
/// `invalid-argument` if that is more than 3% off. `chip` is what the error calls it.
pub fn nearest_rate<T>(chip: &str, baud: u32, choices: impl IntoIterator<Item = (f64, T)>) -> Result<T> {
    let percent_off = |rate: f64| (rate - f64::from(baud)).abs() * 100.0 / f64::from(baud);
    let nearest = choices.into_iter().min_by(|(one, _), (other, _)| percent_off(*one).total_cmp(&percent_off(*other)));
    let why = match nearest {
        Some((rate, setting)) if percent_off(rate) <= TOLERANCE_PERCENT => return Ok(setting),
        Some((rate, _)) => format!("its nearest rate, {}, is more than {TOLERANCE_PERCENT}% off", rate.round() as u32),
        None => "it has no rates".into(),
    };
    Err(ErrorKind::InvalidArgument.because(format!("the {chip} cannot run at {baud} baud: {why}")))
}
