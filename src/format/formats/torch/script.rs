//! What the source code in a TorchScript archive says about its modules.
//!
//! The pickle gives all attributes of a module alike. Which of them are parameters and buffers, and
//! so belong to `state_dict()`, stands in two lines at the top of each class.

use std::collections::{HashMap, HashSet};

/// The attributes of a scripted module that belong to its state.
#[derive(Default)]
pub struct ScriptModule {
    pub parameters: HashSet<String>,
    /// `None` in archives from before version 1.6, where every other tensor is a buffer.
    pub buffers: Option<HashSet<String>>,
}

/// The module classes of an archive, by the Python module and the name that its pickle gives them.
#[derive(Default)]
pub struct ScriptModules(HashMap<(String, String), ScriptModule>);

impl ScriptModules {
    /// Adds the classes in the source of a Python module, such as `__torch__.torch.nn.modules.conv`.
    pub fn add_source(&mut self, python_module: &str, source: &str) {
        let mut current = None;
        for line in source.lines() {
            if let Some(heading) = line.strip_prefix("class ") {
                let key = |name: &str| (python_module.to_owned(), name.to_owned());
                let name = heading.strip_suffix("(Module):");
                current = name.map(|name| self.0.entry(key(name)).or_default());
            } else if let Some(class) = &mut current {
                match line.trim_start().split_once(" = ") {
                    Some(("__parameters__", list)) => class.parameters = quoted_names(list),
                    Some(("__buffers__", list)) => class.buffers = Some(quoted_names(list)),
                    _ => {}
                }
            }
        }
    }

    /// The class of that name, if it is a module.
    pub fn get(&self, (python_module, name): (&str, &str)) -> Option<&ScriptModule> {
        self.0.get(&(python_module.into(), name.into()))
    }
}

/// The names in a list such as `["weight", "bias", ]`.
fn quoted_names(list: &str) -> HashSet<String> {
    list.split('"').skip(1).step_by(2).map(Into::into).collect()
}
