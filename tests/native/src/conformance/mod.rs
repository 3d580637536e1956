//! One suite of checks that every back end must pass.
//!
//! A [`Rig`] is a back end with a device for each [`Role`]. `conformance_tests!` turns groups of checks into tests.

mod captured;
#[doc(hidden)]
pub mod checks;
mod opened;
mod rig;

pub use captured::Captured;
pub use rig::{Emulated, Rig, Role};

pub type Check = fn(&dyn Rig);

/// `conformance_tests!(run: common, streams)` defines a test for each check in those groups.
/// The test calls `run(name, check)`.
///
/// Every back end takes `common`. The others need something of the back end or of its devices: `isochronous_in`,
/// `resuming`, `streams` and `kernel_drivers`.
#[macro_export]
macro_rules! conformance_tests {
    ($run:ident: $($group:ident),+) => { $($crate::conformance_tests!(@$group $run);)+ };
    (@common $run:ident) => {
        $crate::conformance_tests!(@each $run control:
            listed_descriptors_are_those_that_the_device_sends
            control_data_crosses_in_both_directions
            refused_control_request_stalls_only_itself
        );
        $crate::conformance_tests!(@each $run data:
            large_bulk_transfers_keep_their_bytes
            short_and_empty_packets_end_a_read
            packet_longer_than_the_read_overflows
            bulk_transfers_in_flight_finish_in_order
            interrupt_transfers_in_flight_finish_in_order
            stall_fails_transfers_until_it_is_cleared
            bulk_request_may_go_to_an_interrupt_endpoint_but_no_other_type_may_differ
            request_that_contradicts_itself_is_refused
            transfer_is_pending_until_it_ends
            transfers_past_the_memory_limit_leak_nothing
        );
        $crate::conformance_tests!(@each $run early_end:
            silence_times_out_no_sooner_than_asked
            timeout_keeps_the_packets_that_came
            timed_out_write_says_how_much_was_taken
            queued_transfer_times_out_alone_and_unpolled
            cancel_ends_one_transfer_and_spares_the_others
            cancel_keeps_the_packets_that_came
            dropped_transfer_takes_no_data
            closing_cancels_what_is_pending_and_keeps_what_finished
            releasing_an_interface_cancels_its_transfers
        );
        $crate::conformance_tests!(@each $run settings:
            what_does_not_exist_or_is_not_claimed_is_not_found
            configuration_can_be_unset_and_set
            reset_cancels_transfers_and_keeps_the_handle
        );
        $crate::conformance_tests!(@each $run isochronous: alternate_setting_opens_isochronous_out);
        $crate::conformance_tests!(@each $run unplug: unplug_in_mid_transfer_gives_no_device_until_replugged);
    };
    (@resuming $run:ident) => {
        $crate::conformance_tests!(@each $run early_end: transfers_that_are_under_way_outlast_the_timeout_of_another);
    };
    (@isochronous_in $run:ident) => {
        $crate::conformance_tests!(@each $run isochronous: isochronous_in_joins_short_packets);
    };
    (@streams $run:ident) => {
        $crate::conformance_tests!(@each $run streams: streams_finish_independently streams_are_all_granted_or_none);
    };
    (@kernel_drivers $run:ident) => {
        $crate::conformance_tests!(@each $run settings:
            kernel_driver_holds_its_interface_until_detached
            closing_attaches_the_kernel_driver_again
        );
    };
    (@each $run:ident $module:ident: $($check:ident)+) => {$(
        #[test]
        fn $check() {
            $run(stringify!($check), $crate::conformance::checks::$module::$check)
        }
    )+};
}
