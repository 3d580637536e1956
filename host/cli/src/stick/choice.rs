//! Chooses a volume and its drivers.

use anyhow::Result;
use indexmap::IndexSet;
use usbstack_catalogue::{Driver, Kind};
use usbstack_fs_common::place;
use usbstack_storage::{DiskId, Error, ErrorKind, Selector};

use super::survey::{Step, Survey, Volume, placed};
use super::{Answer, Opened, Stick, is_final};
use crate::invocation::Usage;
use crate::trap::Interrupted;
use crate::{advice, complain_once};

/// Block layers between the transport and one volume. A cipher on a partition scheme needs two.
const MAX_LAYERS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Read,
    /// As a reader would choose, but never past a volume that fails: the user may mean that one.
    Write,
    /// A volume that its driver knows is enough, even if it cannot be opened.
    Repair,
    /// As `Read`, but with no prompt for a key.
    Show,
}

pub struct Choice<'a> {
    pub volume: Volume<'a>,
    pub driver: &'a Driver,
    /// What the driver called it, if it was asked.
    pub format: Option<String>,
    /// A few words on each volume that is left out.
    pub others: Vec<String>,
}

pub struct Chooser<'s, 'a> {
    pub stick: &'s Stick<'a>,
    pub purpose: Purpose,
}

/// Whether a driver took the volume for its own, and failed.
fn is_own(error: &Error) -> bool {
    error.kind != ErrorKind::Unrecognized
}

/// The first failure of a driver on a volume of its own, or else all that was said.
fn most_telling(failures: impl Iterator<Item = Error> + Clone) -> Option<Error> {
    let all = Vec::from_iter(IndexSet::<_>::from_iter(failures.clone().map(|error| error.message)));
    failures.into_iter().find(is_own).or((!all.is_empty()).then(|| ErrorKind::Unrecognized.because(all.join("; "))))
}

impl<'a> Chooser<'_, 'a> {
    /// The default volume, or the one that `--partition` names.
    pub fn choose(&self, survey: &Survey<'a>) -> Result<Answer<Choice<'a>>> {
        let partition = self.stick.context.disk.partition;
        let mut eligible = survey.eligible(partition);
        eligible.sort_by_key(|volume| {
            !volume.is_unknown() && !volume.matched.iter().any(|driver| driver.description.preferred)
        });
        // A layer on a whole unit can have partitions inside it.
        let wholes = survey.volumes().filter(|volume| volume.disk.id.partition == 0);
        let wholes: Vec<_> =
            wholes.filter(|whole| eligible.iter().all(|volume| volume.disk.id != whole.disk.id)).collect();
        let is_layer = |driver: &&Driver| driver.kind() == Kind::BlockLayer;

        if let [only] = eligible[..]
            && only.role.as_deref() == Some("extended")
        {
            let message = format!("{} only holds the logical partitions, which count from 5", place(only.disk.id));
            return Ok(Err(ErrorKind::NoDisk.because(message)));
        }

        // A key shows which volume the user means.
        let keyed = eligible.iter().map(|&volume| (volume, self.keyed(volume)));
        let mut trials: Vec<_> = keyed.filter(|(_, drivers)| !drivers.is_empty()).collect();
        trials.extend(eligible.iter().map(|&volume| (volume, self.by_signature(volume))));
        if eligible.is_empty() {
            trials
                .extend(wholes.iter().map(|&whole| (whole, whole.matched.iter().copied().filter(is_layer).collect())));
        }
        let unsigned = self.unsigned();
        if !unsigned.is_empty() {
            trials.extend(eligible.iter().map(|&volume| (volume, unsigned.clone())));
            let fitting = unsigned.iter().copied().filter(|driver| partition.is_none() || is_layer(driver));
            trials.extend(wholes.iter().map(|&whole| (whole, fitting.clone().collect())));
        }
        // The usual stick needs no trial: there is nothing to fall back on, and its driver checks again anyway.
        if let [(volume, drivers)] = &trials[..]
            && let [driver] = drivers[..]
            && driver.kind() == Kind::FileSystem
            && !driver.is_added()
        {
            return Ok(self.settle(
                survey,
                volume,
                Choice { volume: (*volume).clone(), driver, format: None, others: Vec::new() },
                &[],
            ));
        }

        let mut failures = Vec::new();
        for (volume, drivers) in trials {
            match self.try_each(volume, &drivers)? {
                Ok(choice) => return Ok(self.settle(survey, volume, choice, &failures)),
                Err(error) if is_final(&error) => return Ok(Err(error)),
                Err(_) if drivers.is_empty() && eligible.is_empty() => {}
                Err(error) => failures.push((volume.disk.id, error)),
            }
        }
        let all = failures.iter().map(|(id, error)| match eligible.len() > 1 || !is_own(error) {
            true => placed(error, &place(*id)),
            false => error.clone(),
        });
        let no_partition = survey
            .no_partition
            .clone()
            .filter(|_| eligible.is_empty() && !failures.iter().any(|(_, error)| is_own(error)));
        let fault = survey.faults().next().map(|(_, fault)| fault.clone());
        Ok(Err(no_partition
            .or_else(|| most_telling(all))
            .or(fault)
            .unwrap_or_else(|| ErrorKind::NoDisk.because("there is no disk"))))
    }

    /// The drivers that the user gave a key, and that may be this volume's.
    fn keyed(&self, volume: &Volume<'a>) -> Vec<&'a Driver> {
        let settings = &self.stick.context.parts.settings;
        let candidates = volume.matched.iter().copied().chain(self.unsigned());
        candidates.filter(|driver| !volume.is_under(driver) && settings.is_given_secret(driver.package())).collect()
    }

    pub fn keyed_layers(&self, volume: &Volume<'a>) -> Vec<&'a Driver> {
        self.keyed(volume).into_iter().filter(|driver| driver.kind() == Kind::BlockLayer).collect()
    }

    /// The error for a driver that needs a key, and will get none.
    fn locked(&self, driver: &Driver) -> Option<Error> {
        let (settings, package) = (&self.stick.context.parts.settings, driver.package());
        let may_prompt = self.purpose != Purpose::Show && settings.can_get_secret(package);
        if !driver.description.secret || settings.is_given_secret(package) || may_prompt {
            return None;
        }
        self.stick.context.parts.note_tried(package);
        Some(ErrorKind::Access.because(format!("the volume is locked; {}", settings.secret_advice(package))))
    }

    /// Tries one file system on one volume.
    pub fn open_with(&self, driver: &Driver, volume: &Volume<'a>, with_free_space: bool) -> Result<Answer<Opened>> {
        self.locked(driver)
            .map_or_else(|| self.stick.open_with(driver, volume, with_free_space), |error| Ok(Err(error)))
    }

    /// The drivers whose signatures a volume has.
    pub fn by_signature(&self, volume: &Volume<'a>) -> Vec<&'a Driver> {
        let is_named = self.stick.context.disk.partition == Some(0);
        let mut drivers = volume.matched.clone();
        drivers.retain(|driver| !volume.is_divided || is_named || !driver.description.preferred);
        if volume.is_unknown() {
            let file_systems = self.stick.context.parts.catalogue.of_kind(Kind::FileSystem);
            drivers.extend(file_systems.filter(|driver| driver.description.preferred));
        }
        drivers
    }

    /// The drivers to ask last. Layers come first, since a file system such as the template takes any disk.
    pub fn unsigned(&self) -> Vec<&'a Driver> {
        let catalogue = &self.stick.context.parts.catalogue;
        let all = catalogue.of_kind(Kind::BlockLayer).chain(catalogue.of_kind(Kind::FileSystem));
        all.filter(|driver| !driver.description.has_signature()).collect()
    }

    fn try_each(&self, volume: &Volume<'a>, drivers: &[&'a Driver]) -> Result<Answer<Choice<'a>>> {
        let open = |driver: &'a Driver| match driver.kind() {
            Kind::BlockLayer => {
                self.look_through(driver, volume)?.map_or_else(|error| Ok(Err(error)), |inner| self.choose(&inner))
            }
            _ => {
                let chosen = |format| Choice { volume: volume.clone(), driver, format, others: Vec::new() };
                Ok(match self.open_with(driver, volume, false)? {
                    Ok(opened) => Ok(chosen(Some(opened.info.format))),
                    Err(error)
                        if self.purpose == Purpose::Repair
                            && is_own(&error)
                            && !is_final(&error)
                            && self.locked(driver).is_none() =>
                    {
                        Ok(chosen(None))
                    }
                    Err(error) => Err(error),
                })
            }
        };
        self.first_that_opens(volume, drivers, open)
    }

    /// Calls `open` with each driver until one succeeds, and tells of added drivers that clash, fail or trap.
    pub fn first_that_opens<T>(
        &self,
        volume: &Volume<'a>,
        drivers: &[&'a Driver],
        open: impl Fn(&'a Driver) -> Result<Answer<T>>,
    ) -> Result<Answer<T>> {
        let (at, mut failures) = (place(volume.disk.id), Vec::<Error>::new());
        for (index, &driver) in drivers.iter().enumerate().filter(|(_, driver)| !volume.is_under(driver)) {
            let package = driver.package();
            let error = match open(driver) {
                Ok(Ok(opened)) => {
                    failures
                        .iter()
                        .filter(|error| is_own(error))
                        .for_each(|error| complain_once(placed(error, &at).message));
                    let losers = drivers[index + 1..]
                        .iter()
                        .filter(|other| volume.matched.iter().any(|matched| std::ptr::eq(*matched, **other)));
                    let losers: Vec<_> = losers.map(|other| other.package()).collect();
                    if driver.is_added() && !losers.is_empty() {
                        complain_once(format!(
                            "{package} takes {at}, which also has the signature of {}",
                            losers.join(" and ")
                        ));
                    }
                    return Ok(Ok(opened));
                }
                Ok(Err(error)) if driver.is_added() => error.context(package),
                Ok(Err(error)) => error,
                Err(error) if driver.is_added() && !error.is::<Interrupted>() && !error.is::<Usage>() => {
                    let cause = advice::on_failure(&error);
                    complain_once(format!(
                        "{package} failed when it was asked about {at}, and is passed over: {cause}"
                    ));
                    ErrorKind::Unrecognized.because(format!("{package} failed on it"))
                }
                Err(error) => return Err(error),
            };
            if is_final(&error) {
                return Ok(Err(error));
            }
            // Built-in drivers describe a disk that is not theirs in the same words.
            if failures.iter().all(|earlier| earlier.message != error.message) {
                failures.push(error);
            }
        }
        let unreadable = || match &volume.format {
            Some(format) => format!("this is {format}, which no driver can read"),
            None => "no driver can read this".into(),
        };
        Ok(Err(most_telling(failures.into_iter()).unwrap_or_else(|| ErrorKind::Unrecognized.because(unreadable()))))
    }

    /// What a block layer makes of a volume.
    pub fn look_through(&self, layer: &'a Driver, volume: &Volume<'a>) -> Result<Answer<Survey<'a>>> {
        let (settings, package) = (&self.stick.context.parts.settings, layer.package());
        if volume.route.iter().filter(|step| matches!(step, Step::Layer(_))).count() >= MAX_LAYERS {
            return Ok(Err(ErrorKind::Limit.because(format!("the volume lies under more than {MAX_LAYERS} layers"))));
        }
        let is_whole = volume.disk.id.partition == 0;
        let partition = if is_whole { self.stick.context.disk.partition } else { volume.selector().partition };
        let look = || {
            let (route, selector) =
                ([&volume.route[..], &[Step::Layer(layer)]].concat(), Selector { partition, ..volume.selector() });
            self.stick.survey_through(route, selector, !is_whole, self.purpose == Purpose::Show)
        };
        // Nobody is asked for a key that is not needed, or that could not open the volume anyway.
        if settings.set_keyless(package, true) {
            match look()? {
                Err(error) if error.kind == ErrorKind::Access => _ = settings.set_keyless(package, false),
                answer => return Ok(answer),
            }
        }
        self.locked(layer).map_or_else(look, |error| Ok(Err(error)))
    }

    /// Notes what `choice`, which is on `used`, leaves out. `failures` are those of the volumes that came before it.
    fn settle(
        &self,
        survey: &Survey<'a>,
        used: &Volume<'a>,
        mut choice: Choice<'a>,
        failures: &[(DiskId, Error)],
    ) -> Answer<Choice<'a>> {
        let id = used.disk.id;
        let earlier_units = survey.faults().filter(|(unit, fault)| *unit < id.unit && fault.kind != ErrorKind::NoDisk);
        let earlier_units = earlier_units.map(|(unit, fault)| placed(fault, &format!("unit {unit}")));
        let own_failures = failures.iter().filter(|(_, error)| is_own(error));
        let earlier =
            own_failures.clone().filter(|(other, _)| *other != id).map(|(other, error)| placed(error, &place(*other)));
        if matches!(self.purpose, Purpose::Write | Purpose::Repair)
            && let Some(error) = earlier_units.chain(earlier).next()
        {
            let DiskId { unit, partition, .. } = choice.volume.disk.id;
            let advice = format!("to write to the next volume instead, pass --lun {unit} --partition {partition}");
            return Err(error.kind.because(format!("{error}; {advice}")));
        }
        own_failures.for_each(|(other, error)| complain_once(placed(error, &place(*other)).message));
        choice.others.extend(survey.others(Some(id)));
        Ok(choice)
    }
}
