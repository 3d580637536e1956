//! A command that is watched while it runs.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Action, LocalModes, tcflow, tcgetattr};

/// Far longer than anything takes, even with a cold cache on a loaded machine.
const GIVE_UP: Duration = Duration::from_secs(120);

/// Dropping it kills the process.
pub struct Running {
    child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
}

fn lines(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|it| sender.send(it)));
    receiver
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { stdout: lines(child.stdout.take().unwrap()), stderr: lines(child.stderr.take().unwrap()), child }
    }

    /// With stdin and stdout on a terminal.
    pub fn on_terminal(command: &mut Command) -> (Self, Terminal) {
        let keys = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap());
        pty::grantpt(&keys).and_then(|()| pty::unlockpt(&keys)).unwrap();
        let path = pty::ptsname(&keys, []).unwrap().into_string().unwrap();
        let device = File::options().read(true).write(true).open(path).unwrap();
        command.stdin(device.try_clone().unwrap()).stdout(device.try_clone().unwrap());
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (lines(keys.try_clone().unwrap()), lines(child.stderr.take().unwrap()));
        (Self { child, stdout, stderr }, Terminal { keys, device })
    }

    #[track_caller]
    pub fn line(&self) -> String {
        let line = self.stdout.recv_timeout(GIVE_UP);
        line.unwrap_or_else(|_| panic!("no line on stdout; stderr has {:?}", Vec::from_iter(self.stderr.try_iter())))
    }

    #[track_caller]
    pub fn complaint(&self) -> String {
        self.stderr.recv_timeout(GIVE_UP).expect("a line on stderr")
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        let start = Instant::now();
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                return status.code();
            }
            assert!(start.elapsed() < GIVE_UP, "it never exited");
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub struct Terminal {
    /// What is written here is typed.
    pub keys: File,
    device: File,
}

impl Terminal {
    /// As Ctrl-S does. Whoever writes to it next is blocked.
    pub fn stop_output(&self) {
        tcflow(&self.device, Action::OOff).unwrap();
    }

    pub fn is_raw(&self) -> bool {
        !tcgetattr(&self.device).unwrap().local_modes.intersects(LocalModes::ICANON | LocalModes::ECHO)
    }
}
