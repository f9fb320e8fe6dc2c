//! Which failures are worth another attempt, and how long to wait before it.

use std::io;
use std::sync::Once;
use std::time::Duration;

use crate::error::{Error, ErrorKind};
use crate::os;

/// What may be spent on one request before it is given up. See [`Outlook::price`].
const PATIENCE: u32 = 10;

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// A server may ask for no longer a wait than this, which is the window of the hub's rate limits.
const LONGEST_ASKED: Duration = Duration::from_secs(300);

/// A wait that is longer than this is announced, and is repeated less often.
const LONG_WAIT: Duration = Duration::from_secs(30);

/// Whether a failure is likely to pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    /// The server is busy, or a connection was dropped. It may say how long to wait.
    Passing(Option<Duration>),
    /// Nothing answers. That takes long to find out, or else is probably a wrong address.
    Doubtful,
    Final,
}

impl Outlook {
    fn price(self) -> u32 {
        match self {
            Self::Passing(Some(asked)) if asked > LONG_WAIT => 3,
            Self::Passing(_) => 1,
            Self::Doubtful => 3,
            Self::Final => PATIENCE,
        }
    }
}

/// One attempt that failed.
#[derive(Debug)]
pub struct FailedAttempt {
    pub error: Error,
    pub status: Option<u16>,
    pub outlook: Outlook,
}

impl FailedAttempt {
    /// A failure without a status, since no whole answer came.
    pub fn of_connection(outlook: Outlook, problem: &str) -> Self {
        Self {
            error: Error::new(ErrorKind::Io(io::ErrorKind::Other), problem.into()),
            status: None,
            outlook,
        }
    }

    /// The error, with advice after it.
    pub fn advising(self, advice: &str) -> Error {
        Error::new(self.error.kind(), format!("{}; {advice}", self.error))
    }
}

impl From<Error> for FailedAttempt {
    fn from(error: Error) -> Self {
        Self {
            error,
            status: None,
            outlook: Outlook::Final,
        }
    }
}

/// The failures of one request so far.
#[derive(Default)]
pub struct Attempts {
    failed: u32,
    spent: u32,
}

impl Attempts {
    /// Waits until the next attempt is due, or gives the fault back if there is to be none.
    pub fn wait_after(&mut self, mut fault: FailedAttempt) -> Result<(), FailedAttempt> {
        self.failed += 1;
        self.spent += fault.outlook.price();
        if self.spent >= PATIENCE {
            if fault.outlook != Outlook::Final {
                let message = format!("{}, in {} attempts", fault.error, self.failed);
                fault.error = Error::new(fault.error.kind(), message);
            }
            return Err(fault);
        }
        let wait = match fault.outlook {
            Outlook::Passing(Some(asked)) => asked.min(LONGEST_ASKED),
            _ => (FIRST_WAIT * (1 << (self.failed - 1))).min(LONGEST_WAIT),
        };
        if wait > LONG_WAIT {
            static ANNOUNCED: Once = Once::new();
            let message = format!(
                "{}, and asks for a wait of {} s",
                fault.error,
                wait.as_secs()
            );
            ANNOUNCED.call_once(|| os::say("note", &message));
        }
        // Requests that failed together must not come back together.
        std::thread::sleep(wait + FIRST_WAIT.mul_f32(fastrand::f32()));
        Ok(())
    }
}

/// Makes attempts, with waits between, until one succeeds or the failures have used up the
/// patience.
pub fn retrying<T>(
    mut attempt: impl FnMut() -> Result<T, FailedAttempt>,
) -> Result<T, FailedAttempt> {
    let mut attempts = Attempts::default();
    loop {
        match attempt() {
            Ok(result) => return Ok(result),
            Err(fault) => attempts.wait_after(fault)?,
        }
    }
}
