/// Defines the conversions between this crate's types and those generated from WASI USB's WIT.
///
/// Guests and hosts get the same field names from different generators, so one mapping serves both.
/// The generated types must be in scope, with the error as `LibusbError`.
#[doc(hidden)]
#[macro_export]
macro_rules! wit_conversions {
    () => {
        pub fn error(error: $crate::Error) -> LibusbError {
            use $crate::Error;
            match error {
                Error::Io => LibusbError::Io,
                Error::InvalidParam => LibusbError::InvalidParam,
                Error::Access => LibusbError::Access,
                Error::NoDevice => LibusbError::NoDevice,
                Error::NotFound => LibusbError::NotFound,
                Error::Busy => LibusbError::Busy,
                Error::Timeout => LibusbError::Timeout,
                Error::Overflow => LibusbError::Overflow,
                Error::Pipe => LibusbError::Pipe,
                Error::Interrupted => LibusbError::Interrupted,
                Error::NoMem => LibusbError::NoMem,
                Error::NotSupported => LibusbError::NotSupported,
                Error::Other => LibusbError::Other,
            }
        }

        pub fn device(device: &$crate::DeviceDescriptor) -> DeviceDescriptor {
            DeviceDescriptor {
                length: device.length,
                descriptor_type: device.descriptor_type,
                usb_version_bcd: device.usb_version.get(),
                device_class: device.class,
                device_subclass: device.subclass,
                device_protocol: device.protocol,
                max_packet_size0: device.max_packet_size0,
                vendor_id: device.vendor_id.get(),
                product_id: device.product_id.get(),
                device_version_bcd: device.device_version.get(),
                manufacturer_index: device.manufacturer_index,
                product_index: device.product_index,
                serial_number_index: device.serial_number_index,
                num_configurations: device.num_configurations,
            }
        }

        pub fn location(info: &$crate::DeviceInfo) -> DeviceLocation {
            use $crate::Speed;
            DeviceLocation {
                bus_number: info.bus,
                device_address: info.address,
                port_number: info.ports.last().copied().unwrap_or(0),
                speed: match info.speed {
                    Speed::Unknown => UsbSpeed::Unknown,
                    Speed::Low => UsbSpeed::Low,
                    Speed::Full => UsbSpeed::Full,
                    Speed::High => UsbSpeed::High,
                    Speed::Super => UsbSpeed::Super,
                    Speed::SuperPlus => UsbSpeed::SuperPlus,
                    // WASI USB names nothing faster.
                    _ => UsbSpeed::SuperPlusX2,
                },
            }
        }

        pub fn configuration(
            $crate::Configuration { descriptor, interfaces }: $crate::Configuration,
        ) -> ConfigurationDescriptor {
            ConfigurationDescriptor {
                length: descriptor.length,
                descriptor_type: descriptor.descriptor_type,
                total_length: descriptor.total_length.get(),
                interfaces: interfaces.into_iter().map(interface).collect(),
                configuration_value: descriptor.value,
                configuration_index: descriptor.string_index,
                attributes: descriptor.attributes,
                max_power: descriptor.max_power,
            }
        }

        fn interface($crate::Interface { descriptor, endpoints }: $crate::Interface) -> InterfaceDescriptor {
            InterfaceDescriptor {
                length: descriptor.length,
                descriptor_type: descriptor.descriptor_type,
                interface_number: descriptor.number,
                alternate_setting: descriptor.alternate,
                endpoints: endpoints.into_iter().map(endpoint).collect(),
                interface_class: descriptor.class,
                interface_subclass: descriptor.subclass,
                interface_protocol: descriptor.protocol,
                interface_index: descriptor.string_index,
            }
        }

        fn endpoint(endpoint: $crate::descriptor::EndpointDescriptor) -> EndpointDescriptor {
            EndpointDescriptor {
                length: endpoint.length,
                descriptor_type: endpoint.descriptor_type,
                endpoint_address: endpoint.address,
                attributes: endpoint.attributes,
                max_packet_size: endpoint.max_packet_size.get(),
                interval: endpoint.interval,
                refresh: endpoint.refresh,
                synch_address: endpoint.synch_address,
            }
        }

        pub fn configuration_value(value: ConfigValue) -> Option<u8> {
            match value {
                ConfigValue::Unconfigured => None,
                ConfigValue::Value(value) => Some(value),
            }
        }

        /// A request without its data. Bound `iso_packets` first: it sizes a list.
        pub fn request(
            kind: TransferType,
            setup: TransferSetup,
            length: u32,
            options: TransferOptions,
        ) -> $crate::Request {
            use $crate::TransferKind;
            let (kind, endpoint, packets) = match kind {
                TransferType::Control => (TransferKind::Control, options.endpoint & 0x7f, 0),
                TransferType::Bulk => (TransferKind::Bulk, options.endpoint, 0),
                TransferType::Interrupt => (TransferKind::Interrupt, options.endpoint, 0),
                TransferType::Isochronous => (TransferKind::Isochronous, options.endpoint, options.iso_packets),
            };
            $crate::Request {
                kind,
                endpoint,
                setup: $crate::Setup {
                    request_type: setup.bm_request_type,
                    request: setup.b_request,
                    value: setup.w_value,
                    index: setup.w_index,
                },
                length,
                data: Vec::new(),
                timeout: (options.timeout_ms != 0)
                    .then(|| ::std::time::Duration::from_millis(options.timeout_ms.into())),
                stream: options.stream_id,
                packets: (0..packets).map(|_| length / packets).collect(),
            }
        }
    };
}
