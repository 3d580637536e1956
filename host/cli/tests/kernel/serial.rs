//! Our serial drivers on QEMU's FT232, and Linux's on our emulated chips.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Stdio;

use rustix::fs::{Mode, OFlags};
use rustix::termios::{ControlModes, OptionalActions, tcgetattr, tcsetattr};
use usbstack_emulator::serial::Adapter;
use usbstack_emulator::{Emulator, Port};
use usbstack_native_tests::usbip::{Log, eventually, serve};
use usbstack_testkit::{Run, noise, tool};
use usbstack_usbip::Server;

use crate::common::usbstack;
use crate::lab::{Lab, OneBoot};

static GUEST: OneBoot = OneBoot::new(|| {
    let lab = Lab::new("serial");
    lab.usbstack(["--emulate", "ft232r", "serial", "--linger", "0"]).succeeds();
    lab.boot(["--ftdi", "--usbip"])
});

#[test]
fn a_megabyte_echoes_through_qemus_ft232() {
    let (guest, sent) = (GUEST.lock(), noise(1, 1_000_000));
    fs::write(guest.path("sent"), &sent).unwrap();
    let script = r#"
        usbstack serial -d 0403:6001 -b 3000000 --linger 2 <sent >/run/received 2>/run/complaints
        cp /run/received received; cat /run/complaints
        is_given_back() { test -d /sys/bus/usb/devices/$USB_LAB_FTDI:1.0/ttyUSB*; }
        until_true is_given_back"#;
    assert_eq!(guest.sh(script).succeeds(), "");
    let received = fs::read(guest.path("received")).unwrap();
    assert_eq!(received.len(), sent.len());
    assert!(received == sent);
}

/// An emulated chip, the port to use, Linux's driver for it, and ten rates that it has.
struct Case {
    chip: fn() -> Adapter,
    port: usize,
    driver: &'static str,
    rates: [u32; 10],
}

const CASES: [Case; 7] = {
    const fn case(chip: fn() -> Adapter, port: usize, driver: &'static str, rates: [u32; 10]) -> Case {
        Case { chip, port, driver, rates }
    }
    let ch340 = [50, 300, 1200, 9600, 31_250, 57_600, 115_200, 250_000, 921_600, 2_000_000];
    [
        // These use each fraction of a divisor, and its two special codes.
        case(
            Adapter::ft232r,
            0,
            "ftdi_sio",
            [300, 7200, 9600, 14_400, 19_200, 57_600, 64_000, 256_000, 2_000_000, 3_000_000],
        ),
        case(
            Adapter::ft2232h,
            1,
            "ftdi_sio",
            [300, 1199, 1200, 9600, 57_600, 115_200, 921_600, 3_500_000, 8_000_000, 12_000_000],
        ),
        case(
            Adapter::cp2102,
            0,
            "cp210x",
            [300, 1200, 9600, 14_400, 57_600, 76_000, 115_200, 250_000, 921_600, 1_000_000],
        ),
        case(
            Adapter::cp2102n,
            0,
            "cp210x",
            [300, 365, 366, 9600, 31_250, 74_880, 115_200, 921_600, 2_000_000, 3_000_000],
        ),
        case(
            Adapter::cp2105,
            1,
            "cp210x",
            [2400, 4800, 9600, 19_200, 38_400, 57_600, 115_200, 230_400, 460_800, 921_600],
        ),
        case(Adapter::ch340, 0, "ch341", ch340),
        case(Adapter::ch340_limited, 0, "ch341", ch340),
    ]
};

/// It has XON and XOFF, and is short of a packet.
const PROBE: &[u8] = b"\x11\x13\x00\x1f\x01";

impl Case {
    fn settings(&self) -> impl Iterator<Item = (u32, &'static str)> {
        // FTDI has no shorter bytes than 7 bits.
        let [short, shortest] = if self.driver == "ftdi_sio" { ["7N1", "8O2"] } else { ["6N2", "5O1"] };
        self.rates.into_iter().zip(["8N1", "7E1", "7O2", "8E2", "8O1", "8M1", "7S1", "8N2", short, shortest])
    }

    fn serve(&self) -> (Server, Port<Adapter>) {
        let bus = Emulator::new();
        let socket = bus.plug((self.chip)().with_flow_control());
        (serve(bus, Log::default().options(None)), socket)
    }

    /// Proves that the port echoes, and describes it.
    fn state(&self, socket: &Port<Adapter>, mut to_port: impl Write, mut from_port: impl Read) -> String {
        let mut echo = [0; PROBE.len()];
        to_port.write_all(PROBE).and_then(|()| from_port.read_exact(&mut echo)).unwrap();
        assert_eq!(echo, PROBE);
        format!("{} {:?}", self.driver, socket.with(|chip| chip.uart(self.port)))
    }

    fn states_under_ours(&self) -> Vec<String> {
        let (server, socket) = self.serve();
        let states = self.settings().map(|(baud, framing)| {
            let (address, port) = (server.address(), self.port);
            let line = format!("--remote {address} serial --port {port} -b {baud} --framing {framing} --linger 0");
            let mut child = usbstack(line.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let state = self.state(&socket, child.stdin.as_mut().unwrap(), child.stdout.as_mut().unwrap());
            assert!(child.wait().unwrap().success(), "{line}");
            state
        });
        states.collect()
    }

    /// Only in the guest. The chip stays attached for as long as its server lives.
    fn states_under_linuxs(&self) -> (Server, Vec<String>) {
        let ports = || {
            let entries = fs::read_dir("/sys/bus/usb-serial/devices").unwrap();
            Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()))
        };
        let (before, (server, socket)) = (ports(), self.serve());
        let tcp_port = server.address().port().to_string();
        tool("usbip").args(["--tcp-port", &tcp_port, "attach", "-r", "127.0.0.1", "-b", "1-1"]).succeeds();
        let name = eventually(|| {
            let mut new = Vec::from_iter(ports().into_iter().filter(|name| !before.contains(name)));
            new.sort_by_key(|name| (name.len(), name.clone()));
            new.into_iter().nth(self.port)
        });
        let flags = OFlags::RDWR | OFlags::NOCTTY;
        let tty = File::from(eventually(|| rustix::fs::open(format!("/dev/{name}"), flags, Mode::empty()).ok()));
        assert!(
            fs::read_link(format!("/sys/class/tty/{name}/device/driver"))
                .unwrap()
                .to_str()
                .unwrap()
                .contains(self.driver)
        );
        let states = self.settings().map(|(baud, framing)| {
            set_raw(&tty, baud, framing);
            self.state(&socket, &tty, &tty)
        });
        (server, states.collect())
    }
}

fn set_raw(tty: &File, baud: u32, framing: &str) {
    use ControlModes as Modes;
    let mut termios = tcgetattr(tty).unwrap();
    termios.make_raw();
    let [data_bits, parity, stop_bits] = *framing.as_bytes() else { panic!("{framing}") };
    termios.control_modes = Modes::CREAD | Modes::CLOCAL;
    termios.control_modes |= [Modes::CS5, Modes::CS6, Modes::CS7, Modes::CS8][usize::from(data_bits - b'5')];
    termios.control_modes.set(Modes::CSTOPB, stop_bits == b'2');
    termios.control_modes.set(Modes::PARENB, parity != b'N');
    termios.control_modes.set(Modes::PARODD, b"OM".contains(&parity));
    termios.control_modes.set(Modes::CMSPAR, b"MS".contains(&parity));
    termios.set_speed(baud).unwrap();
    tcsetattr(tty, OptionalActions::Drain, &termios).unwrap();
}

/// It runs itself again inside the guest, where Linux attaches the chips over USB/IP.
#[test]
fn each_chip_ends_in_the_same_state_under_linuxs_driver_as_under_ours() {
    if std::env::var_os("USB_LAB_FTDI").is_some() {
        let (_servers, states): (Vec<_>, Vec<_>) = CASES.iter().map(Case::states_under_linuxs).unzip();
        return fs::write("states", states.concat().join("\n")).unwrap();
    }
    let ours = Vec::from_iter(CASES.iter().flat_map(Case::states_under_ours));
    let guest = GUEST.lock();
    guest.sh(format!("timeout 300 {:?} each_chip_ends", std::env::current_exe().unwrap())).succeeds();
    let linuxs = fs::read_to_string(guest.path("states")).unwrap();
    assert_eq!(linuxs.lines().count(), 10 * CASES.len());
    let differences = Vec::from_iter(ours.iter().zip(linuxs.lines()).filter(|(ours, linuxs)| ours != linuxs));
    assert!(differences.is_empty(), "ours, and then Linux's: {differences:#?}");
}
