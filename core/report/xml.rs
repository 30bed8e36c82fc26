//! Walks an XML document element by element, in bounded memory.

use std::borrow::Cow;
use std::io::{BufRead, Read, Take};

use memchr::{memchr, memmem};
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::error::Stop;
use super::input::Input;
use super::{CappedText, Cause, Limit, limits};

const CDATA_START: &str = "<![CDATA[";
const CDATA_END: &str = "]]>";
/// Enough to hold the start of a CDATA section or any predefined entity.
const LOOKAHEAD: usize = 16;

pub struct Xml<'a> {
    reader: quick_xml::Reader<Take<Input<'a>>>,
    buffer: Vec<u8>,
    depth: usize,
    /// The current element closed itself.
    childless: bool,
}

/// An element that has been entered. Its reader must go on to the element's end.
pub struct Element(BytesStart<'static>);

impl Element {
    pub fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    /// The values of the named attributes, each empty if it is absent.
    pub fn attributes<const N: usize>(&self, names: [&str; N]) -> Result<[Cow<'_, str>; N], Stop> {
        let mut values = [const { Cow::Borrowed("") }; N];
        for attribute in self.0.attributes().with_checks(false) {
            let attribute =
                attribute.map_err(|_| Stop::Broken("an attribute is not of the form name=\"value\"".into()))?;
            if let Some(index) = names.iter().position(|&name| name == attribute.key.into_inner()) {
                values[index] = match attribute.value {
                    Cow::Borrowed(value) => unescaped(value),
                    owned @ Cow::Owned(_) => owned,
                };
            }
        }
        Ok(values)
    }
}

/// To XML, every kind of line end is a newline.
pub fn with_newlines(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// Tools write references that XML forbids, such as `&#0;`. Those stay as they are.
fn unescaped(text: &str) -> Cow<'_, str> {
    unescape(text).unwrap_or(Cow::Borrowed(text))
}

impl<'a> Xml<'a> {
    pub fn new(input: Input<'a>) -> Self {
        let reader = quick_xml::Reader::from_reader(input.take(0));
        Self { reader, buffer: Vec::new(), depth: 0, childless: false }
    }

    pub fn is_within_element(&self) -> bool {
        self.depth > 0
    }

    /// Enters the next child of the current element or, if there is none, leaves the current element.
    pub fn child(&mut self) -> Result<Option<Element>, Stop> {
        self.advance(None)
    }

    /// Leaves the current element, and adds the text within it to `text`.
    pub fn read_text(&mut self, text: &mut CappedText) -> Result<(), Stop> {
        while self.advance(Some(text))?.is_some() {
            self.read_text(text)?;
        }
        Ok(())
    }

    /// Leaves the current element, and returns the head and tail of the text within it.
    pub fn text(&mut self, limit: usize) -> Result<String, Stop> {
        let mut text = CappedText::new(limit);
        self.read_text(&mut text)?;
        Ok(with_newlines(text.take()))
    }

    /// Leaves the current element.
    pub fn skip(&mut self) -> Result<(), Stop> {
        while self.child()?.is_some() {
            self.skip()?;
        }
        Ok(())
    }

    fn advance(&mut self, mut text: Option<&mut CappedText>) -> Result<Option<Element>, Stop> {
        if std::mem::take(&mut self.childless) {
            self.depth -= 1;
            return Ok(None);
        }
        loop {
            stream_text(self.reader.get_mut().get_mut(), text.as_deref_mut());
            self.reader.get_mut().set_limit(limits::ITEM_BYTES as u64);
            self.buffer.clear();
            let (start, childless) = match self.reader.read_event_into(&mut self.buffer) {
                Ok(Event::Start(start)) => (start, false),
                Ok(Event::Empty(start)) => (start, true),
                Ok(Event::End(_)) => {
                    self.depth -= 1;
                    return Ok(None);
                }
                Ok(Event::DocType(declaration)) if declaration.contains("<!ENTITY") => {
                    return Err(Stop::Refused(Cause::Malformed(
                        "it declares entities, which no test tool does".into(),
                    )));
                }
                Ok(Event::Eof) if self.depth == 0 => return Ok(None),
                Ok(Event::Eof) => return Err(self.broken("it ends inside an element")),
                Ok(_) => continue,
                Err(_) if self.reader.get_ref().limit() == 0 => return Err(Limit::Item.into()),
                Err(error) => return Err(self.broken(&CappedText::shorten(error.to_string(), 200))),
            };
            self.depth += 1;
            self.childless = childless;
            return match start.name().into_inner().len() {
                _ if self.depth > limits::NESTING => Err(Limit::Nesting.into()),
                length if length > limits::NAME_BYTES => Err(Limit::Name.into()),
                _ => Ok(Some(Element(start.into_owned()))),
            };
        }
    }

    fn broken(&self, reason: &str) -> Stop {
        Stop::Broken(format!("{reason} (line {})", self.reader.get_ref().get_ref().line()))
    }
}

/// Consumes text and CDATA up to the next tag. The parser would hold each whole, and a test may print gigabytes.
fn stream_text(input: &mut Input<'_>, mut text: Option<&mut CappedText>) {
    loop {
        let ahead = input.peek(LOOKAHEAD);
        if ahead.starts_with(CDATA_START) {
            input.consume(CDATA_START.len());
            stream_cdata(input, text.as_deref_mut());
            continue;
        }
        // An entity at the edge of the window waits for its other half.
        let edge = || ahead.rfind('&').filter(|&at| at > 0 && ahead.len() - at < LOOKAHEAD).unwrap_or(ahead.len());
        let length = memchr(b'<', ahead.as_bytes()).unwrap_or_else(edge);
        if length == 0 {
            return;
        }
        if let Some(text) = &mut text {
            text.push(&unescaped(&ahead[..length]));
        }
        input.consume(length);
    }
}

fn stream_cdata(input: &mut Input<'_>, mut text: Option<&mut CappedText>) {
    loop {
        let ahead = input.peek(LOOKAHEAD);
        let (length, closing) = match memmem::find(ahead.as_bytes(), CDATA_END.as_bytes()) {
            Some(end) => (end, Some(CDATA_END.len())),
            None if ahead.len() < LOOKAHEAD => (ahead.len(), Some(0)),
            None => (ahead.floor_char_boundary(ahead.len() - CDATA_END.len()), None),
        };
        if let Some(text) = &mut text {
            text.push(&ahead[..length]);
        }
        input.consume(length + closing.unwrap_or(0));
        if closing.is_some() {
            return;
        }
    }
}
