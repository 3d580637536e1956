//! The `copy-target` application: it makes the calls that come on stdin, and answers on stdout.

use std::io::Write;

use usbstack_app::{Input, Output, SUCCESS, Status};
use usbstack_storage::{Entry, ErrorKind, FileRange, FileSystem, Form, Result, Volume};

use super::wire::{Call, Reply, Request, kind, receive, send};
use crate::args::DiskArgs;
use crate::stick::root_of;

/// Writes what the stack of another stick sends
#[derive(clap::Parser)]
#[command(name = "copy-target")]
pub struct Arguments {
    #[command(flatten)]
    disk: DiskArgs,
}

pub fn serve<V: Volume>(driver: &V, Arguments { disk }: Arguments) -> Status {
    let (mut requests, mut replies, [mut reader, mut writer]) = (Input::stdin(), Output::stdout(), [None, None]);
    while let Ok((Request { write, call }, mut data)) = receive(&mut requests) {
        let slot: &mut Option<V::FileSystem> = if write { &mut writer } else { &mut reader };
        let answer = match (call, slot) {
            (Call::Open, slot) => {
                driver.open(disk.selector(), disk.options(write)).map(|new| Some(root_of(slot.insert(new))))
            }
            (call, Some(volume)) => answer(volume, call, &mut data),
            (_, None) => Err(ErrorKind::InvalidArgument.because("the volume is not open")),
        };
        let reply: Reply = answer.map(|entry| entry.map(Into::into)).map_err(Into::into);
        if send(&reply, &data, |bytes| replies.write_all(bytes)).is_err() {
            break;
        }
    }
    // The other side has flushed and told how that went, unless it was stopped.
    _ = writer.map(|mut volume| volume.flush());
    SUCCESS
}

/// `data` is the request's, and becomes the reply's.
fn answer(volume: &mut impl FileSystem, call: Call, data: &mut Vec<u8>) -> Result<Option<Entry>> {
    let sent = std::mem::take(data);
    match call {
        Call::Open => return Ok(Some(root_of(volume))),
        Call::Lookup(folder, name) => return volume.lookup(folder, &name).map(Some),
        Call::Create(folder, name, is_folder, times) => {
            return volume.create(folder, &name, kind(is_folder), times.into()).map(Some);
        }
        Call::Rename(id, folder, name, replace) => return volume.rename(id, folder, &name, replace).map(Some),
        Call::Read(file, offset, length, next) => {
            let next =
                Vec::from_iter(next.into_iter().map(|(file, offset, length)| FileRange { file, offset, length }));
            *data = volume.read_data(file, offset, length, Form::Held, &next)?.into();
        }
        Call::Write(file, offset) => volume.write_bytes(file, offset, &sent)?,
        Call::SetSize(file, size) => volume.set_size(file, size)?,
        Call::SetTimes(id, times) => volume.set_times(id, times.into())?,
        Call::Remove(id) => volume.remove(id)?,
        Call::Flush => volume.flush()?,
    }
    Ok(None)
}
