//! `info` for a person: a few lines on the device, and a tree of its volumes as lsblk draws one.

use bytesize::ByteSize;
use usbstack_text::printable;

use crate::stick::report::{Device, Report, Unit, Volume};

const HEADINGS: [&str; 8] = ["NAME", "SIZE", "FORMAT", "LABEL", "FREE", "DIRTY", "DRIVER", "NOTES"];
/// What a driver or a device says is cut here, so that one cell cannot push the others off the screen.
const MAX_CELL: usize = 64;

type Row = [String; HEADINGS.len()];

fn size(bytes: Option<u64>) -> String {
    bytes.map(|bytes| ByteSize(bytes).to_string()).unwrap_or_default()
}

fn device(Device { id, bus_id, manufacturer, product, serial, speed, also, driver }: &Device) -> Vec<String> {
    let names: Vec<_> = [manufacturer, product].into_iter().flatten().map(String::as_str).collect();
    let mut lines = vec![
        format!("device     {id} {}", names.join(" ")),
        format!("serial     {}", serial.as_deref().unwrap_or("none")),
        format!("speed      {speed}, at bus id {bus_id}"),
        format!("transport  {driver}"),
    ];
    lines.extend((!also.is_empty()).then(|| format!("WARNING    this stick is also {}", also.join(" and "))));
    lines
}

fn unit_row(unit: &Unit) -> Row {
    let notes = [&unit.description, &unit.error]
        .into_iter()
        .flatten()
        .chain(&unit.warnings)
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join("; ");
    let (table, none) = (unit.table.clone().unwrap_or_default(), String::new);
    [format!("unit {}", unit.lun), size(unit.size), table, none(), none(), none(), none(), notes]
}

fn volume_row(volume: &Volume, is_last: bool) -> Row {
    let branch = if is_last { '└' } else { '├' };
    let name = if volume.partition == 0 { "whole unit".into() } else { format!("partition {}", volume.partition) };
    let error = volume.error.as_ref().map(|error| error.replace(&format!("{name}: "), ""));
    let marks = [
        volume.default.then_some("default"),
        volume.hidden.then_some("hidden"),
        volume.role.as_deref(),
        error.as_deref(),
    ];
    let drivers: Vec<_> = volume.layers.iter().chain(&volume.driver).map(String::as_str).collect();
    [
        format!("{branch}─{name}"),
        size(Some(volume.size)),
        volume.format.clone().unwrap_or_default(),
        volume.label.clone().unwrap_or_default(),
        size(volume.free),
        volume.dirty.map_or("", |dirty| if dirty { "yes" } else { "no" }).into(),
        if drivers.is_empty() { "none".into() } else { drivers.join(" + ") },
        marks.into_iter().flatten().collect::<Vec<_>>().join("; "),
    ]
}

pub fn text(report: &Report) -> String {
    let mut rows = Vec::from_iter((!report.units.is_empty()).then(|| HEADINGS.map(String::from)));
    for unit in &report.units {
        rows.push(unit_row(unit));
        rows.extend((1..).zip(&unit.volumes).map(|(count, volume)| volume_row(volume, count == unit.volumes.len())));
    }
    let rows: Vec<Row> = rows.into_iter().map(|row| row.map(|cell| printable(&cell).into())).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count().min(MAX_CELL)).max().unwrap_or(0);
    let table = rows.iter().map(|[cells @ .., notes]| {
        let padded = cells.iter().enumerate().map(|(column, cell)| format!("{cell:0$.MAX_CELL$}  ", width(column)));
        padded.collect::<String>() + notes
    });
    let lines = device(&report.device)
        .into_iter()
        .map(|line| printable(&line).into_owned())
        .chain([String::new()])
        .chain(table);
    lines.map(|line| format!("{}\n", line.trim_end())).collect()
}
