use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);

/// A client of `civetta mcp`. Dropping it ends the server.
pub struct Mcp {
    server: Child,
    messages: Receiver<Value>,
    notifications: Vec<String>,
    last_id: u64,
}

impl Mcp {
    pub fn start(mut command: Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut client = Self { server, messages, notifications: Vec::new(), last_id: 0 };
        let info = json!({"name": "tests", "version": "1"});
        client.request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}));
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn server(&mut self) -> &mut Child {
        &mut self.server
    }

    /// The whole reply, with its `result` or `error`.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        loop {
            let message = self.receive();
            if message["id"] == self.last_id {
                return message;
            }
        }
    }

    /// Waits for a notification that has not been waited for yet.
    pub fn notification(&mut self, method: &str) {
        while !self.notifications.iter().any(|seen| seen == method) {
            self.receive();
        }
        self.notifications.retain(|seen| seen != method);
    }

    /// A tool's text, or that of its error.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let Some(parts) = reply["result"]["content"].as_array() else { return Err(reply["error"].to_string()) };
        let text = parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n");
        if reply["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }

    /// An action's result, with what changed on the page.
    pub fn execute(&mut self, action: Value) -> Result<String, String> {
        self.call("execute", json!({"action": action}))
    }

    #[track_caller]
    pub fn goto(&mut self, url: &str) -> String {
        self.execute(json!({"type": "goto", "url": url})).unwrap()
    }

    /// The whole page.
    #[track_caller]
    pub fn observe(&mut self) -> String {
        self.call("observe", json!({"max_tokens": 0})).unwrap()
    }

    pub fn send(&mut self, message: Value) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE).expect("the server is silent or gone");
        self.notifications.extend(message["method"].as_str().map(str::to_owned));
        message
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}

/// The ID of the element that an observation calls `name`.
#[track_caller]
pub fn id_of(observation: &str, name: &str) -> String {
    let is_id = |word: &&str| word.starts_with(['I', 'B', 'L', 'F', 'O', 'M']) && word[1..].parse::<u32>().is_ok();
    observation
        .match_indices(&format!(" {name}"))
        .find_map(|(at, _)| observation[..at].rsplit([' ', '\n', '[']).next().filter(is_id))
        .unwrap_or_else(|| panic!("nothing is called `{name}` in:\n{observation}"))
        .to_owned()
}
