//! What surrounds every page.

use crate::access::Caller;
use crate::links;
use crate::store::projects::Project;

/// An entry of the site's menu, of a project's, or of both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Overview,
    Causes,
    Status,
    Timeline,
    Failures,
    Flaky,
    Gaps,
    Slowdowns,
    KnownIssues,
    Runs,
    Compare,
    Bisections,
    Notifications,
    Queue,
    Nodes,
    Deliveries,
    Settings,
}

impl Tab {
    fn label_and_path(self) -> (&'static str, &'static str) {
        match self {
            Self::Overview => ("Overview", "/"),
            Self::Causes => ("Causes", "/causes"),
            Self::Status => ("Status", ""),
            Self::Timeline => ("Timeline", "/timeline"),
            Self::Failures => ("Failures", "/failures"),
            Self::Flaky => ("Flaky", "/flaky"),
            Self::Gaps => ("Gaps", "/gaps"),
            Self::Slowdowns => ("Slowdowns", "/slowdowns"),
            Self::KnownIssues => ("Known issues", "/known-issues"),
            Self::Runs => ("Runs", "/runs"),
            Self::Compare => ("Compare", "/compare"),
            Self::Bisections => ("Bisections", "/bisects"),
            Self::Notifications => ("Notifications", "/destinations"),
            Self::Queue => ("Queue", "/queue"),
            Self::Nodes => ("Nodes", "/nodes"),
            Self::Deliveries => ("Deliveries", "/deliveries"),
            Self::Settings => ("Settings", "/settings"),
        }
    }
}

pub struct MenuItem {
    pub label: &'static str,
    pub path: String,
    pub is_current: bool,
}

pub struct Frame {
    pub caller: Caller,
    /// The project that the page is about, which decides whether it is marked as simulated.
    pub project: Option<Project>,
    tab: Option<Tab>,
    /// The seconds after which the page fetches itself again.
    pub live: Option<u32>,
}

impl Frame {
    pub fn new(caller: Caller) -> Self {
        Self { caller, project: None, tab: None, live: None }
    }

    pub fn about(caller: Caller, project: &Project) -> Self {
        Self { project: Some(project.clone()), ..Self::new(caller) }
    }

    pub fn at(self, tab: Tab) -> Self {
        Self { tab: Some(tab), ..self }
    }

    pub fn live(self, seconds: impl Into<Option<u32>>) -> Self {
        Self { live: seconds.into(), ..self }
    }

    pub fn is_maintainer(&self) -> bool {
        self.project.as_ref().is_some_and(|project| self.caller.maintainer(project).is_ok())
    }

    pub fn site_menu(&self) -> Vec<MenuItem> {
        let nodes = self.caller.name().map(|_| Tab::Nodes);
        let operated = [Tab::Deliveries, Tab::Settings].into_iter().filter(|_| self.caller.operator().is_ok());
        let tabs = [Tab::Overview, Tab::Causes, Tab::Queue].into_iter().chain(nodes).chain(operated);
        menu("", tabs, self.tab.filter(|_| self.project.is_none()))
    }

    pub fn project_menu(&self) -> Vec<MenuItem> {
        use Tab::{Compare, Failures, Flaky, Gaps, KnownIssues, Queue, Runs, Settings, Slowdowns, Status, Timeline};
        let tabs =
            [Status, Timeline, Failures, Flaky, Gaps, Slowdowns, KnownIssues, Runs, Compare, Tab::Bisections, Queue];
        let prefix = self.project.as_ref().map_or_default(|project| links::project(&project.name));
        let maintained = [Tab::Notifications, Settings].into_iter().filter(|_| self.is_maintainer());
        menu(&prefix, tabs.into_iter().chain(maintained), self.tab)
    }
}

fn menu(prefix: &str, tabs: impl Iterator<Item = Tab>, current: Option<Tab>) -> Vec<MenuItem> {
    let item = |tab: Tab| {
        let (label, path) = tab.label_and_path();
        MenuItem { label, path: format!("{prefix}{path}"), is_current: current == Some(tab) }
    };
    tabs.map(item).collect()
}
