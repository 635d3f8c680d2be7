//! Finding and starting Chromium.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;

use chromiumoxide::detection::{DetectionOptions, default_executable};
use civetta_core::{Error, ErrorCode, Result};
use civetta_platform::browser as platform;
use tokio::process::{Child, Command};
use url::Url;

use crate::cdp::{Channel, transport};
use crate::scratch::{Scratch, Sweeper};

const INSTALL_HINT: &str = "install Chromium (`sudo apt install chromium`, or `brew install --cask google-chrome`), \
    or set CIVETTA_CHROME to the path of a Chrome or Chromium";

const ARGUMENTS: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--mute-audio",
    "--disable-dev-shm-usage",
    // Nothing calls home, or asks for the user's key ring.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-sync",
    "--no-pings",
    "--password-store=basic",
    "--use-mock-keychain",
    // UDP would go round a session's proxy and its address rule. The second is the headless shell's spelling.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    // Every tab runs at full speed, and takes input before its first paint.
    "--allow-pre-commit-input",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-renderer-backgrounding",
    "--disable-smooth-scrolling",
    // A document is never frozen and brought back, so it ends when it is left.
    "--disable-back-forward-cache",
    // Animation frames then tell how far drawing has come, which blacking out secrets relies on.
    "--disable-main-frame-before-activation",
];

const DISABLED_FEATURES: &[&str] = &[
    // It holds the first task after a click until the next frame.
    "DeferRendererTasksAfterInput",
    // The address bar's own web pages, which nobody sees, take as much processor time as the page itself.
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
    // It builds a new frame and compositor for each navigation within a site.
    "RenderDocument",
    // These load what nobody asked for.
    "AutofillServerCommunication",
    "HttpsUpgrades",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "Prerender2",
    "Translate",
    "PaintHolding",
];

const FEATURE_LISTS: [(&str, &[&str]); 3] = [
    ("--disable-features=", DISABLED_FEATURES),
    ("--disable-blink-features=", &["AutomationControlled"]),
    // A screenshot takes one frame less.
    ("--enable-features=", &["CDPScreenshotNewSurface"]),
];

/// Which browser to use, and how.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BrowserOptions {
    /// By default `CIVETTA_CHROME`, else one found on the machine.
    pub executable: Option<PathBuf>,
    /// Which to look for on the machine. By default either will do.
    pub browser_type: Option<BrowserType>,
    /// Show its windows.
    pub headed: bool,
    /// Further command-line arguments.
    pub arguments: Vec<String>,
    /// Attach to the running browser at this address, and start none.
    pub cdp_url: Option<Url>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BrowserType {
    Chromium,
    Chrome,
}

/// A browser's processes, which end when this is dropped.
pub(crate) struct Process {
    child: Child,
    executable: PathBuf,
    log: PathBuf,
    _sweeper: Option<Sweeper>,
}

impl Process {
    pub fn start(options: &BrowserOptions, scratch: &Scratch) -> Result<(Self, Channel)> {
        let executable = find(options)?;
        let log = scratch.path().join("browser.log");
        let mut profile = OsString::from("--user-data-dir=");
        profile.push(scratch.profile());
        let mut command = Command::new(&executable);
        command.args(ARGUMENTS).arg(profile);
        if !options.headed {
            // Its own screen would be smaller than the usual viewport.
            command
                .args(["--headless", "--screen-info={1920x1080}"])
                .arg(format!("--user-agent={}", crate::emulation::fallback_user_agent()));
        }
        // Chromium refuses to start its sandbox as root.
        command.args(civetta_platform::process::is_root().then_some("--no-sandbox"));
        command.args(&options.arguments).args(feature_lists(&options.arguments)).stdin(Stdio::null());
        command.env_remove("CIVETTA_VAULT_KEY").env_remove("CIVETTA_OLD_VAULT_KEY");
        let mut spawn = || {
            let output = std::io::pipe()?;
            command.stdout(output.1.try_clone()?).stderr(File::create(&log)?);
            std::io::Result::Ok((platform::start(&mut command)?, Sweeper::start(scratch, output)))
        };
        let ((child, from_browser, to_browser), _sweeper) = spawn().map_err(|cause| {
            Error::new(ErrorCode::BrowserNotFound, format!("could not start {}: {cause}", executable.display()))
                .hint(INSTALL_HINT)
        })?;
        Ok((Self { child, executable, log, _sweeper }, transport::over_pipe(from_browser, to_browser)))
    }

    /// Why a browser that never answered did not, in its own last words.
    pub fn failure(&self) -> Error {
        let log = std::fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().filter(|line| !line.contains("dbus") && !line.trim().is_empty()).collect();
        let last_words: String = lines.iter().rev().take(3).rev().map(|line| format!("\n  {line:.300}")).collect();
        let hint = if log.contains("X server") || log.contains("$DISPLAY") {
            "there is no display for a window: leave out --headed"
        } else if log.contains("sandbox") {
            "Chromium's sandbox needs user namespaces or its helper: install `chromium-sandbox`"
        } else {
            INSTALL_HINT
        };
        let message = format!("{} did not start as a browser{last_words}", self.executable.display());
        Error::new(ErrorCode::BrowserFailed, message).hint(hint)
    }

    pub async fn end(mut self) {
        self.kill();
        let _ = self.child.wait().await;
    }

    // The profile is thrown away, so an orderly exit would only cost time.
    fn kill(&mut self) {
        platform::kill(&mut self.child);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl BrowserType {
    fn find(self) -> Result<PathBuf> {
        let name = match self {
            Self::Chromium => "Chromium",
            Self::Chrome => "Google Chrome",
        };
        // `CIVETTA_CHROME` counts if it says that it is of this type.
        let is_this = |path: &PathBuf| platform::is_called(path, name);
        let named = named_browser().filter(is_this);
        named.or_else(|| platform::places(name).into_iter().find_map(|place| which::which(place).ok())).ok_or_else(
            || {
                Error::new(ErrorCode::BrowserNotFound, format!("{name} was not found on this machine"))
                    .hint("install it, set CIVETTA_CHROME to its path, or ask for no type of browser")
            },
        )
    }
}

fn named_browser() -> Option<PathBuf> {
    std::env::var_os("CIVETTA_CHROME").filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn find(options: &BrowserOptions) -> Result<PathBuf> {
    if let (None, Some(wanted)) = (&options.executable, options.browser_type) {
        return wanted.find();
    }
    let found = || default_executable(DetectionOptions::default()).ok().filter(|path| path.is_file());
    options.executable.clone().or_else(named_browser).or_else(found).ok_or_else(|| {
        Error::new(ErrorCode::BrowserNotFound, "no Chrome or Chromium was found on this machine").hint(INSTALL_HINT)
    })
}

/// Chromium keeps only the last value of a switch, so these go last, and hold the user's features too.
fn feature_lists(given: &[String]) -> [String; 3] {
    FEATURE_LISTS.map(|(switch, own)| {
        let theirs = given.iter().filter_map(|argument| argument.strip_prefix(switch));
        theirs.fold(format!("{switch}{}", own.join(",")), |list, more| format!("{list},{more}"))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_users_features_join_ours() {
        let [disabled, ..] = super::feature_lists(&["--disable-features=A,B".to_owned()]);
        assert!(disabled.contains("Prerender2") && disabled.ends_with(",A,B"), "{disabled}");
    }
}
