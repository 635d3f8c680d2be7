use civetta_core::{Error, ErrorCode, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::pki_types::ServerName;
use wasmtime::component::Resource;

use super::Reply;
use super::network::{Destination, Server, tls_config};
use crate::runtime::Call;
use crate::runtime::bindings::tls;

const MOST_CONNECTIONS: usize = 8;
const LARGEST_READ: usize = 64 << 10;

pub struct Connection(TlsStream<TcpStream>);

impl tls::Host for Call {
    async fn connect(&mut self, host: String, port: u16) -> Reply<Resource<Connection>> {
        let target = format!("{host}:{port}");
        let connection = self.open(&host, port, &target).await;
        self.answer("tls.connect", &target, connection)
    }
}

impl tls::HostConnection for Call {
    async fn read(&mut self, connection: Resource<Connection>, limit: u32) -> Reply<Vec<u8>> {
        let mut bytes = vec![0; LARGEST_READ.min(limit as usize)];
        let read = async { self.stream(&connection)?.read(&mut bytes).await }.await;
        bytes.truncate(self.answer("tls.read", "", read.map_err(|cause| Error::io("read from the server", cause)))?);
        Ok(bytes)
    }

    async fn write(&mut self, connection: Resource<Connection>, bytes: Vec<u8>) -> Reply<()> {
        let written = async {
            let stream = self.stream(&connection)?;
            stream.write_all(&bytes).await?;
            stream.flush().await
        };
        let written = written.await;
        self.answer("tls.write", "", written.map_err(|cause| Error::io("write to the server", cause)))
    }

    async fn drop(&mut self, connection: Resource<Connection>) -> wasmtime::Result<()> {
        self.table.delete(connection)?;
        self.connections -= 1;
        Ok(())
    }
}

impl Call {
    async fn open(&mut self, host: &str, port: u16, target: &str) -> Result<Resource<Connection>> {
        let invalid =
            |cause: &dyn std::fmt::Display| Error::new(ErrorCode::InvalidInput, format!("bad host name: {cause}"));
        let server = Server { scheme: None, host: url::Host::parse(host).map_err(|cause| invalid(&cause))?, port };
        let name = server.host.to_string().trim_matches(['[', ']']).to_owned();
        let name = ServerName::try_from(name).map_err(|cause| invalid(&cause))?;
        let destination = Destination::check(&self.plugin, &server).await?;
        let too_many = || {
            Error::new(ErrorCode::LimitExceeded, format!("a plugin may hold {MOST_CONNECTIONS} connections at once"))
        };
        if self.connections == MOST_CONNECTIONS {
            return Err(too_many());
        }
        self.warden.announce("tls.connect", target).await?;
        let failed = |cause| Error::io(format!("connect to {target}"), cause);
        let socket = TcpStream::connect(destination.addresses()).await.map_err(failed)?;
        let stream = TlsConnector::from(tls_config()?).connect(name, socket).await.map_err(failed)?;
        let connection = self.table.push(Connection(stream)).map_err(|_| too_many())?;
        self.connections += 1;
        Ok(connection)
    }

    fn stream(&mut self, connection: &Resource<Connection>) -> std::io::Result<&mut TlsStream<TcpStream>> {
        self.table.get_mut(connection).map(|connection| &mut connection.0).map_err(std::io::Error::other)
    }
}
