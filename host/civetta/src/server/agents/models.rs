//! Which model serves a request. Clients send no provider keys, so every call is on the operator's account.

use std::collections::HashMap;

use civetta_agent::Model;
use civetta_core::{ErrorCode, Result};
use parking_lot::Mutex;

use crate::server::Server;
use crate::server::access::{Caller, Scope};

/// What Notte's older client sends when its user named no model.
const CLIENT_DEFAULTS: [&str; 2] = ["gemini/gemini-2.5-flash", "vertex_ai/gemini-2.5-flash"];
const MOST_KEPT: usize = 32;

/// The models used so far, with their open connections.
#[derive(Default)]
pub struct Models(Mutex<HashMap<Option<String>, Model>>);

impl Server {
    pub fn model(&self, caller: &Caller, asked: Option<&str>) -> Result<Model> {
        caller.require(Scope::Agents)?;
        let (models, named) = (&self.0.models, self.options().model.as_deref().filter(|name| !name.is_empty()));
        let lent = self.host().lent_model().filter(|_| named.is_none());
        let is_chosen = named.is_some() || lent.is_some();
        let operators = || lent.map_or_else(|| models.get(named), Ok);
        match asked {
            Some(name) if !CLIENT_DEFAULTS.contains(&name) => models.get(asked),
            Some(_) if !is_chosen => match models.get(asked) {
                Err(error) if error.code == ErrorCode::MissingKey => operators(),
                found => found,
            },
            _ => operators(),
        }
    }
}

impl Models {
    fn get(&self, name: Option<&str>) -> Result<Model> {
        let (mut kept, key) = (self.0.lock(), name.map(str::to_owned));
        if let Some(model) = kept.get(&key) {
            return Ok(model.clone());
        }
        let model = Model::from_env(name)?;
        if kept.len() < MOST_KEPT {
            kept.insert(key, model.clone());
        }
        Ok(model)
    }
}
