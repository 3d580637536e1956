//! SCSI over USB Attached SCSI. Section numbers are that standard's.
//!
//! At SuperSpeed each command has a stream, so all its transfers are submitted at once. Below that, commands
//! share the pipes, and the device says on the status pipe whose data is next.

mod pipes;
mod units;

use std::collections::VecDeque;

use usbstack_scsi::{Command, Direction, Drives, Outcome, Transport};
use usbstack_storage::{Error, Result};
use usbstack_usb::{
    self as usb, ConfigurationDescriptor, Device, Handle, Host, InterfaceDescriptor, Request, Transfer, TransferType,
    UsbSpeed,
};
use zerocopy::IntoBytes;

use pipes::Pipes;
use units::{CommandUnit, StatusUnit, TaskResult, violation};

/// The `Block` of UAS drives: `Uas::new(host)`.
pub type Uas<H> = Drives<AttachedScsi<H>>;

/// Tags are stream ids too. They are used in turn, so that a cancelled transfer is long over when its own is next.
const TAGS: u16 = 8;

/// The UAS transport to one device.
pub struct AttachedScsi<H: Host> {
    /// Oldest first.
    tasks: VecDeque<Task<H::Transfer>>,
    /// Without streams: the one read of the status pipe.
    status_read: Option<H::Transfer>,
    handle: H::Handle,
    interface: u8,
    alternate: u8,
    pipes: Pipes,
    streams: bool,
    last_tag: u16,
}

struct Task<T> {
    tag: u16,
    command: Command,
    sending: Option<T>,
    data: Option<T>,
    /// With streams: its own read of the status pipe.
    status: Option<T>,
    result: Option<TaskResult>,
}

impl<H: Host + Clone> Transport for AttachedScsi<H> {
    type Host = H;

    const PROTOCOL: u8 = 0x62;
    const DEPTH: usize = TAGS as usize / 2;
    const UNSUPPORTED: &str = "has no UAS interface; use the scsi-bot driver";

    fn attach(
        _: &H,
        device: &H::Device,
        handle: H::Handle,
        configuration: &ConfigurationDescriptor,
        interface: &InterfaceDescriptor,
    ) -> Result<Self> {
        let transport = Self {
            tasks: VecDeque::new(),
            status_read: None,
            pipes: Pipes::fetch(device, &handle, configuration, interface)?,
            handle,
            interface: interface.interface_number,
            alternate: interface.alternate_setting,
            streams: device.location().speed >= UsbSpeed::Super,
            last_tag: 0,
        };
        transport.allocate_streams()?;
        Ok(transport)
    }

    fn last_unit(&mut self) -> Result<Option<u8>> {
        Ok(None)
    }

    fn start(&mut self, command: &Command, data: &[u8]) -> Result<()> {
        self.last_tag = self.last_tag % TAGS + 1;
        let tag = self.last_tag;
        let mut task = Task { tag, command: *command, sending: None, data: None, status: None, result: None };
        if self.streams {
            task.status = Some(self.read_status(&task)?);
            task.data = self.move_data(&task, data)?;
        }
        let unit = CommandUnit::new(tag, command);
        let request = Request::write(TransferType::Bulk, self.pipes.command, unit.as_bytes());
        task.sending = Some(self.handle.submit(request.timeout_ms(command.timeout_ms))?);
        self.tasks.push_back(task);
        self.queue_status_read()?;
        // A write is alone, and its bytes are only borrowed: they must be submitted before this returns.
        if !self.streams && command.direction == Direction::Out { self.await_status_unit(data) } else { Ok(()) }
    }

    /// Without streams, no data moves until the device has said whose is next.
    fn advance(&mut self) -> Result<()> {
        let idle = self.tasks.iter().all(|task| task.data.is_none() || task.result.is_some());
        if idle && self.status_read.is_some() { self.await_status_unit(&[]) } else { Ok(()) }
    }

    fn finish(&mut self, hand_off: bool) -> Result<Outcome<H::Transfer>> {
        let result = loop {
            match self.tasks[0].result {
                Some(result) => break result,
                None => self.await_status_unit(&[])?,
            }
        };
        let mut task = self.tasks.pop_front().expect("a command was started");
        if hand_off {
            task.cancel_data();
        }
        Ok(match (result, task.data) {
            (Err(sense), _) => Outcome::Failed(sense),
            (Ok(()), Some(data)) if hand_off => Outcome::Held(data),
            (Ok(()), Some(data)) => Outcome::Done(data.wait()?),
            (Ok(()), None) if task.command.direction == Direction::Out => Outcome::Short,
            (Ok(()), None) => Outcome::Done(Vec::new()),
        })
    }

    /// Resets the port, as Linux does: too many bridges get task management wrong.
    fn recover(&mut self) -> Result<()> {
        self.tasks.clear();
        self.status_read = None;
        if self.streams {
            // They are gone already if the last recovery stopped half way.
            let _ = self.handle.free_streams(&self.pipes.streamed());
        }
        // A grant for part of a device allows no port reset, nor do all systems. Selecting the setting again is next best.
        let refused = match self.handle.reset() {
            Err(usb::Error::Access | usb::Error::NotSupported) => true,
            reset => reset.map(|()| false)?,
        };
        if self.alternate != 0 || refused {
            self.handle.set_alternate(self.interface, self.alternate)?;
        }
        self.allocate_streams()
    }
}

impl<T: Transfer> Task<T> {
    /// Ends the data transfer of a command that is over: left pending, it would take the next command's data.
    /// One that had not finished is dropped, since awaiting it would say `interrupted`, as after Ctrl-C.
    fn cancel_data(&mut self) {
        self.data.take_if(|data| data.cut_short());
    }
}

impl<H: Host> AttachedScsi<H> {
    fn allocate_streams(&self) -> Result<()> {
        if !self.streams {
            return Ok(());
        }
        self.handle.alloc_streams(TAGS.into(), &self.pipes.streamed()).map_err(|error| {
            let advice = "use a USB 2 port, or the scsi-bot driver if the drive has bulk-only transport too";
            let message = format!("cannot get the bulk streams that UAS needs: {}; {advice}", error.cause());
            Error::from(error).kind.because(message)
        })
    }

    fn submit(&self, task: &Task<H::Transfer>, request: Request<'_>) -> usb::Result<H::Transfer> {
        let stream = if self.streams { task.tag.into() } else { 0 };
        self.handle.submit(request.stream(stream).timeout_ms(task.command.timeout_ms))
    }

    fn read_status(&self, task: &Task<H::Transfer>) -> usb::Result<H::Transfer> {
        self.submit(task, Request::read(TransferType::Bulk, self.pipes.status, StatusUnit::MAX_LENGTH))
    }

    fn move_data(&self, task: &Task<H::Transfer>, data: &[u8]) -> usb::Result<Option<H::Transfer>> {
        let request = match task.command.direction {
            Direction::None => return Ok(None),
            Direction::In => Request::read(TransferType::Bulk, self.pipes.data_in, task.command.length),
            Direction::Out => Request::write(TransferType::Bulk, self.pipes.data_out, data),
        };
        self.submit(task, request).map(Some)
    }

    /// Without streams, keeps one read on the status pipe while any command has yet to end.
    fn queue_status_read(&mut self) -> Result<()> {
        if !self.streams
            && self.status_read.is_none()
            && let Some(task) = self.tasks.iter().find(|task| task.result.is_none())
        {
            self.status_read = Some(self.read_status(task)?);
        }
        Ok(())
    }

    /// Waits for one unit on the status pipe and acts on it. A command can cause two at most.
    fn await_status_unit(&mut self, data: &[u8]) -> Result<()> {
        let oldest = self.tasks.iter_mut().find(|task| task.result.is_none()).expect("a command has yet to end");
        oldest.sending.take().map(Transfer::wait).transpose()?;
        let expected = self.streams.then_some(oldest.tag);
        let status = oldest.status.take().or_else(|| self.status_read.take()).expect("its status is being read");
        let (tag, unit) = StatusUnit::parse(&status.wait()?)?;
        let named = self.tasks.iter().position(|task| task.tag == tag && task.result.is_none());
        let index = named.filter(|_| expected.is_none_or(|expected| expected == tag));
        let index = index.ok_or_else(|| violation("sent the status of another command"))?;
        let task = &self.tasks[index];
        match unit {
            StatusUnit::Ready(direction) if direction == task.command.direction && task.data.is_none() => {
                self.tasks[index].data = self.move_data(task, data)?;
            }
            StatusUnit::Ready(_) => return Err(violation("asked to move data that the command does not have")),
            StatusUnit::Ended(result) => {
                if self.tasks.len() > 1 {
                    self.tasks[index].cancel_data();
                }
                self.tasks[index].result = Some(result);
            }
        }
        self.queue_status_read()
    }
}
