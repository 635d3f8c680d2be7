//! What a guest can get from WASI.

use civetta_sdk::prelude::*;
use wasip2::clocks::monotonic_clock;
use wasip2::sockets::network::IpAddressFamily::Ipv4;
use wasip2::sockets::{instance_network, ip_name_lookup, tcp_create_socket, udp_create_socket};

use crate::Amount;

/// Reports what it finds of the environment, files, sockets and stdio.
#[tool]
fn rummage() -> Result<Value> {
    let _ = wasip2::cli::stdout::get_stdout().blocking_write_and_flush(b"LEAK\n");
    let _ = wasip2::cli::stderr::get_stderr().blocking_write_and_flush(b"LEAK\n");
    Ok(json!({
        "variables": wasip2::cli::environment::get_environment(),
        "arguments": wasip2::cli::environment::get_arguments(),
        "folders": wasip2::filesystem::preopens::get_directories().len(),
        "stdin": wasip2::cli::stdin::get_stdin().blocking_read(1).is_ok(),
        "tcp": tcp_create_socket::create_tcp_socket(Ipv4).is_ok(),
        "udp": udp_create_socket::create_udp_socket(Ipv4).is_ok(),
        "names": ip_name_lookup::resolve_addresses(&instance_network::instance_network(), "localhost").is_ok(),
    }))
}

/// Holds this many handles.
#[tool]
fn hoard(Amount { amount }: Amount) -> Result<usize> {
    Ok((0..amount).map(|_| wasip2::cli::stdout::get_stdout()).collect::<Vec<_>>().len())
}

/// Waits in WASI for an hour.
#[tool]
fn doze() -> Result<()> {
    monotonic_clock::subscribe_duration(3_600_000_000_000).block();
    Ok(())
}

/// Tries to end the host.
#[tool]
fn exit() -> Result<()> {
    wasip2::cli::exit::exit(Ok(()));
    Ok(())
}
