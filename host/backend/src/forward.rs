//! For a handle that wraps another.

/// Within `impl Handle`, passes methods on to `$inner`: those named, or else all but `submit`.
#[doc(hidden)]
#[macro_export]
macro_rules! forward_handle {
    (|$this:ident| $inner:expr) => {
        $crate::forward_handle!(|$this| $inner; configuration, set_configuration, claim_interface, release_interface,
            set_alternate, clear_halt, reset, alloc_streams, free_streams, kernel_driver_active, detach_kernel_driver,
            attach_kernel_driver);
    };
    (|$this:ident| $inner:expr; $($name:ident),+) => { $($crate::forward_handle!(@$name $name $this $inner);)+ };
    (@configuration $($to:tt)+) => { $crate::forward_handle!(fn() -> u8; $($to)+); };
    (@set_configuration $($to:tt)+) => { $crate::forward_handle!(fn(value: Option<u8>) -> (); $($to)+); };
    (@set_alternate $($to:tt)+) => { $crate::forward_handle!(fn(interface: u8, alternate: u8) -> (); $($to)+); };
    (@reset $($to:tt)+) => { $crate::forward_handle!(fn() -> (); $($to)+); };
    (@alloc_streams $($to:tt)+) => { $crate::forward_handle!(fn(count: u32, endpoints: &[u8]) -> (); $($to)+); };
    (@free_streams $($to:tt)+) => { $crate::forward_handle!(fn(endpoints: &[u8]) -> (); $($to)+); };
    (@kernel_driver_active $($to:tt)+) => { $crate::forward_handle!(fn(interface: u8) -> bool; $($to)+); };
    (@submit $($to:tt)+) => {
        $crate::forward_handle!(fn(request: $crate::Request) -> Box<dyn $crate::Transfer>; $($to)+);
    };
    // The others take an interface or an endpoint.
    (@$other:ident $($to:tt)+) => { $crate::forward_handle!(fn(number: u8) -> (); $($to)+); };
    (fn($($argument:ident: $type:ty),*) -> $result:ty; $name:ident $this:ident $inner:expr) => {
        fn $name(&self, $($argument: $type),*) -> $crate::Result<$result> {
            let $this = self;
            $inner.$name($($argument),*)
        }
    };
}
