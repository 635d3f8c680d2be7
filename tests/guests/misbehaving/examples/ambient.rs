//! Takes what it can get from WASI.

use civetta_sdk::prelude::*;
use misbehaving as _;
use wasip2::sockets::network::IpAddressFamily::Ipv4;
use wasip2::sockets::{instance_network, ip_name_lookup, tcp_create_socket, udp_create_socket};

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
