//! The SCSI transports, natively, on emulated sticks.

mod field_cases;
