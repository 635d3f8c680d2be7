//! The bodies that the server and the library's client exchange. Field names and defaults are Notte's, and a comment
//! that begins "Ours:" marks an addition.

mod agent;
mod batch;
mod function;
mod identity;
mod page;
mod session;

pub use self::agent::{AgentInfo, AgentRequest, AgentStatus, Question, Reply};
pub use self::batch::{Batch, BatchItem};
pub use self::function::{FunctionInfo, FunctionRun, Parameter, RunInput, RunStatus};
pub use self::identity::{
    Cookies, Credentials, CreditCard, Email, FileInfo, LoginInfo, PersonaInfo, PersonaRequest, ProfileInfo, SecretInfo,
    Sms, Source, VaultContents, VaultInfo,
};
pub use self::page::{ActionInfo, Executed, ExtractedData, ObserveRequest, Perception, ScrapeRequest, Scraped};
pub use self::session::{
    AspectRatio, CloseReason, ExternalProxy, ProfileUse, Proxies, ProxyChoice, SessionInfo, SessionRequest,
    SessionStatus,
};
