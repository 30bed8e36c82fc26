//! The two marks that gfxboard adds to a tool's own name for a test: `[scope] name <<ordinal>>`.

/// Names a test within the step, binary, directory or board that tells it from another of its name.
pub fn scoped(scope: &str, name: &str) -> String {
    format!("[{scope}] {name}")
}

/// Splits off the scope, if the name has one.
pub fn split_scope(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix('[')?.split_once("] ")
}

/// Names the second or a later test of one name.
pub fn with_ordinal(name: &str, ordinal: u32) -> String {
    format!("{name} <<{ordinal}>>")
}

/// The name that a test shares with its namesakes.
pub fn without_ordinal(name: &str) -> &str {
    name.strip_suffix(">>")
        .and_then(|rest| rest.rsplit_once(" <<"))
        .filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok())
        .map_or(name, |(shared, _)| shared)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_come_off_as_they_went_on() {
        let name = with_ordinal(&scoped("unix/-m32", "print a[1] << 2"), 12);
        assert_eq!(split_scope(without_ordinal(&name)), Some(("unix/-m32", "print a[1] << 2")));
    }

    #[test]
    fn a_tools_own_brackets_are_no_marks() {
        assert_eq!(without_ordinal("launch <<grid>>"), "launch <<grid>>");
        assert_eq!(split_scope("test[a] b"), None);
    }
}
