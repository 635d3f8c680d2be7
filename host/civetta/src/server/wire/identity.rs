use civetta_identity::Secret;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct VaultInfo {
    pub vault_id: String,
    pub name: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    pub for_persona: bool,
    /// Ours, as is `updated_at`.
    pub persona_id: Option<String>,
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
}

/// A login. It has a user name or an email address, and each stands in for the other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    #[schemars(with = "String")]
    pub password: Secret,
    /// The TOTP seed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub mfa_secret: Option<Secret>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreditCard {
    #[schemars(with = "String")]
    pub card_holder_name: Secret,
    #[schemars(with = "String")]
    pub card_number: Secret,
    #[schemars(with = "String")]
    pub card_cvv: Secret,
    #[schemars(with = "String")]
    pub card_full_expiration: Secret,
}

/// What a vault holds, without the secrets.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct VaultContents {
    pub credentials: Vec<LoginInfo>,
    /// Ours.
    pub vault: VaultInfo,
    /// Ours: the sites of its card, if it has one.
    pub card_sites: Option<Vec<String>>,
    /// Ours: its named secrets.
    pub secrets: Vec<SecretInfo>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LoginInfo {
    pub url: String,
    pub username: Option<String>,
    pub email: Option<String>,
    /// Ours.
    pub has_totp: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SecretInfo {
    pub name: String,
    pub sites: Vec<String>,
    /// Whether it may be typed into any text field, and not only one for passwords.
    pub any_field: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PersonaRequest {
    pub name: Option<String>,
    pub create_vault: bool,
    pub create_phone_number: bool,
    /// The plugin that provides its inbox. `notte`, the default, means the first that offers one.
    pub email_provider: Option<String>,
    /// Ours, as is `last_name`. By default they are made up.
    pub first_name: Option<String>,
    pub last_name: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PersonaInfo {
    pub persona_id: String,
    pub status: String,
    pub name: String,
    pub first_name: String,
    pub last_name: String,
    pub email: String,
    pub internal_email: String,
    /// Ours: the plugin that provides its inbox. With none, no mail can reach it.
    pub provider: Option<String>,
    pub vault_id: Option<String>,
    pub phone_number: Option<String>,
    /// Ours.
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Email {
    pub email_id: String,
    pub subject: String,
    pub sender_email: Option<String>,
    pub sender_name: Option<String>,
    pub text_content: String,
    pub html_content: Option<String>,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Sms {
    pub sms_id: String,
    pub body: String,
    pub sender: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ProfileInfo {
    pub profile_id: String,
    pub name: Option<String>,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    pub persisted_domains: Vec<String>,
}

/// Cookies as Playwright, Notte or a browser extension writes them.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cookies {
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub cookies: Vec<civetta_core::Cookie>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FileInfo {
    pub id: String,
    pub session_id: String,
    pub filename: String,
    pub mime_type: String,
    pub size: u64,
    /// SHA-256, in hexadecimal.
    pub checksum: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// It is kept at least until then.
    #[schemars(with = "String")]
    pub expires_at: Timestamp,
    pub source: Source,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    UserUpload,
    SessionDownload,
}
