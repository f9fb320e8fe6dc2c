//! Statements, blocks and the definitions of functions.

use std::mem::{replace, take};
use std::sync::Arc;

use super::cursor::ScriptParser;
use super::expressions::infix_operator;
use super::lexer::Token;
use super::tree::{
    Argument, Code, CodeBody, Expression, Identifier, Import, Link, Parameter, Passing, Statement,
    StatementKind, SyntaxTerm,
};
use crate::error::Result;

const MISALIGNED: &str = "this line is indented as no block above it is";

impl<'a> ScriptParser<'a> {
    /// All of the text. Between simple statements of the top level, indentation means nothing.
    pub fn script(&mut self) -> Result<Vec<Statement>> {
        let mut body = Vec::new();
        while let Token::Line(indent) = self.peek() {
            self.advance();
            let opens_block = self.line(indent, &mut body)?;
            if opens_block {
                self.check_alignment(indent)?;
            }
        }
        match body.is_empty() {
            true => Err(self.unexpected("a value")),
            false => Ok(body),
        }
    }

    fn check_alignment(&mut self, indent: usize) -> Result<()> {
        if matches!(self.peek(), Token::Line(next) if next > indent) {
            self.advance();
            return self.refuse(self.here(), MISALIGNED);
        }
        Ok(())
    }

    /// What follows a header that is indented by `outer`, from the colon on.
    fn block(&mut self, outer: usize) -> Result<Vec<Statement>> {
        self.expect(":")?;
        let mut body = Vec::new();
        match self.peek() {
            Token::Line(indent) if indent > outer => {
                while self.peek() == Token::Line(indent) {
                    self.advance();
                    self.nested(|it| it.line(indent, &mut body))?;
                    self.check_alignment(indent)?;
                }
            }
            Token::Line(_) | Token::End => return Err(self.unexpected("an indented block")),
            _ => self.simple_statements(&mut body)?,
        }
        Ok(body)
    }

    /// Adds the statements that begin on a line. Says whether that is one with a block.
    fn line(&mut self, indent: usize, body: &mut Vec<Statement>) -> Result<bool> {
        let span = self.here();
        let action = match self.peek() {
            Token::Symbol("if") => self.branches(indent)?,
            Token::Symbol("while" | "for") => self.repetition(indent)?,
            Token::Symbol("def" | "@") => self.definition(indent)?,
            Token::Symbol("with") => self.with(indent)?,
            _ => return self.simple_statements(body).map(|()| false),
        };
        body.push(Statement { action, span });
        Ok(true)
    }

    /// Takes a keyword that begins the next line, if that is indented by `indent`.
    fn continues_with(&mut self, indent: usize, keyword: &'static str) -> bool {
        let is_there =
            self.peek() == Token::Line(indent) && self.ahead(1) == Token::Symbol(keyword);
        if is_there {
            self.advance();
            self.advance();
        }
        is_there
    }

    fn otherwise(&mut self, indent: usize) -> Result<Vec<Statement>> {
        match self.continues_with(indent, "else") {
            true => self.block(indent),
            false => Ok(Vec::new()),
        }
    }

    fn branches(&mut self, indent: usize) -> Result<StatementKind> {
        self.advance();
        let mut branches = vec![(self.expression()?, self.block(indent)?)];
        while self.continues_with(indent, "elif") {
            branches.push((self.expression()?, self.block(indent)?));
        }
        Ok(StatementKind::If(branches, self.otherwise(indent)?))
    }

    fn repetition(&mut self, indent: usize) -> Result<StatementKind> {
        let mut target = None;
        if !self.accept("while") {
            self.advance();
            let names = self.loop_target()?;
            self.bind_target(&names)?;
            self.expect("in")?;
            target = Some(names);
        }
        let head = self.expressions()?;
        self.loops += 1;
        let body = self.block(indent)?;
        self.loops -= 1;
        let otherwise = self.otherwise(indent)?;
        Ok(match target {
            Some(target) => StatementKind::For {
                target,
                iterable: head,
                body,
                otherwise,
            },
            None => StatementKind::While {
                condition: head,
                body,
                otherwise,
            },
        })
    }

    fn with(&mut self, indent: usize) -> Result<StatementKind> {
        let mut managers = Vec::new();
        while self.accept(if managers.is_empty() { "with" } else { "," }) {
            let manager = self.expression()?;
            let callee = &self.text[manager.span.start..manager.span.end];
            let is_known = matches!(callee, "errstate" | "printoptions" | "catch_warnings");
            if !matches!(manager.term, SyntaxTerm::Call(..)) || !is_known {
                let message = "'with' takes only errstate(), printoptions() and catch_warnings()";
                return self.refuse(manager.span, message);
            }
            managers.push(manager);
        }
        Ok(StatementKind::With(managers, self.block(indent)?))
    }

    /// A `def` with its decorators, as an assignment.
    fn definition(&mut self, indent: usize) -> Result<StatementKind> {
        let (depth, mut decorators) = (self.depth, Vec::new());
        while self.accept("@") {
            decorators.push(self.expression()?);
            self.descend()?;
            if self.peek() != Token::Line(indent) {
                return Err(self.unexpected("a line with 'def'"));
            }
            self.advance();
        }
        self.expect("def")?;
        let (span, name) = (self.here(), self.name()?);
        self.declared.bound.push(name.into());
        self.expect("(")?;
        let mut value = self.function(name, ")", |parser| {
            if parser.accept("->") {
                parser.expression()?;
            }
            parser.block(indent).map(CodeBody::Block)
        })?;
        while let Some(decorator) = decorators.pop() {
            let span = decorator.span;
            value = SyntaxTerm::Call(decorator.into(), vec![Argument::Positional(value)]).at(span);
        }
        self.depth = depth;
        let target = SyntaxTerm::Name(Identifier::new(name)).at(span);
        Ok(StatementKind::Assign(vec![target], value))
    }

    /// The parameters up to the symbol `close`, and then the body.
    pub fn function(
        &mut self,
        name: &str,
        close: &'static str,
        body: impl FnOnce(&mut Self) -> Result<CodeBody>,
    ) -> Result<Expression> {
        let start = self.here();
        let (parameters, defaults) = self.parameters(close)?;
        let span = self.since(start);
        let list = Vec::from_iter(self.text[span.start..span.end - 1].split_whitespace());
        let outer = take(&mut self.declared);
        let around = (
            take(&mut self.loops),
            replace(&mut self.is_in_function, true),
        );
        let body = body(self)?;
        (self.loops, self.is_in_function) = around;
        let code = Code {
            signature: format!("{name}({})", list.join(" ")),
            parameters,
            body,
            declared: replace(&mut self.declared, outer),
            slots: 0,
            captures: Vec::new(),
        };
        Ok(SyntaxTerm::Function(Arc::new(code), defaults).at(span))
    }

    fn parameters(
        &mut self,
        close: &'static str,
    ) -> Result<(Vec<Parameter>, Vec<Option<Expression>>)> {
        let (mut parameters, mut defaults) = (Vec::<Parameter>::new(), Vec::new());
        let mut usual = Passing::Either;
        self.list(close, |parser| {
            let passing = if parser.accept("/") {
                for earlier in &mut parameters {
                    earlier.passing = Passing::PositionOnly;
                }
                return Ok(());
            } else if parser.accept("**") {
                Passing::Keywords
            } else if usual == Passing::Either && parser.accept("*") {
                usual = Passing::KeywordOnly;
                if parser.sees(",") {
                    return Ok(());
                }
                Passing::Rest
            } else {
                usual
            };
            let (span, name) = (parser.here(), parser.name()?);
            if parameters.iter().any(|it| *it.name == *name) {
                return parser.refuse(span, "this parameter stands twice");
            }
            // An annotation has no effect.
            if close == ")" && parser.accept(":") {
                parser.expression()?;
            }
            let default = parser.accept("=").then(|| parser.expression());
            parameters.push(Parameter {
                name: name.into(),
                alias: None,
                passing,
                has_default: default.is_some(),
            });
            defaults.push(default.transpose()?);
            Ok(())
        })?;
        Ok((parameters, defaults))
    }

    fn is_at_line_end(&self) -> bool {
        matches!(self.peek(), Token::End | Token::Line(_))
    }

    /// The rest of a line, in which `;` parts the statements.
    fn simple_statements(&mut self, body: &mut Vec<Statement>) -> Result<()> {
        loop {
            while self.accept(";") {}
            if self.is_at_line_end() {
                return Ok(());
            }
            let start = self.here();
            let action = self.simple_statement()?;
            let span = self.since(start);
            body.push(Statement { action, span });
            if !self.is_at_line_end() && !self.sees(";") {
                return Err(self.unexpected("an operator"));
            }
        }
    }

    fn simple_statement(&mut self) -> Result<StatementKind> {
        let Token::Symbol(
            keyword @ ("pass" | "break" | "continue" | "return" | "assert" | "raise" | "del"
            | "global" | "nonlocal" | "import" | "from" | "if" | "for" | "while" | "def"
            | "with"),
        ) = self.peek()
        else {
            return self.assignment_or_value();
        };
        let span = self.advance();
        Ok(match keyword {
            "pass" => StatementKind::Pass,
            "break" | "continue" if self.loops == 0 => {
                return self.refuse(span, "this is outside any loop");
            }
            "break" => StatementKind::Break,
            "continue" => StatementKind::Continue,
            "return" if !self.is_in_function => {
                return self.refuse(span, "the last expression is the result, with no 'return'");
            }
            "return" if self.is_at_line_end() || self.sees(";") => {
                StatementKind::Return(SyntaxTerm::None.at(span))
            }
            "return" => StatementKind::Return(self.expressions()?),
            "assert" => {
                let condition = self.expression()?;
                let message = self.accept(",").then(|| self.expression());
                StatementKind::Assert(condition, message.transpose()?)
            }
            "raise" => self.raise()?,
            "del" => {
                let target = self.expressions()?;
                self.bind_target(&target)?;
                match target.term {
                    SyntaxTerm::Tuple(targets) => StatementKind::Delete(targets),
                    _ => StatementKind::Delete(vec![target]),
                }
            }
            "global" | "nonlocal" => {
                let names = self.separated(|it| it.name().map(Arc::from))?;
                match keyword {
                    "global" => self.declared.globals.extend(names),
                    _ => self.declared.nonlocals.extend(names),
                }
                StatementKind::Pass
            }
            "import" => StatementKind::Import(self.separated(|it| it.import(None))?),
            "from" => self.import_from()?,
            _ => return self.refuse(span, "this must begin a line of its own"),
        })
    }

    /// One item or more, with commas between them.
    fn separated<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn raise(&mut self) -> Result<StatementKind> {
        let path = self.dotted_name()?;
        let name = path.rsplit('.').next().unwrap_or_default().into();
        let messages = match self.accept("(") {
            true => self.list(")", Self::expression)?,
            false => Vec::new(),
        };
        // Nothing catches an exception, so its cause is of no use.
        if self.accept("from") {
            self.expression()?;
        }
        Ok(StatementKind::Raise(name, messages.into_iter().next()))
    }

    fn dotted_name(&mut self) -> Result<String> {
        let mut path = self.name()?.to_owned();
        while self.accept(".") {
            path.extend([".", self.name()?]);
        }
        Ok(path)
    }

    /// `path` or `path as name`, possibly from a module.
    fn import(&mut self, module: Option<&str>) -> Result<Import> {
        let (start, written) = (self.here(), self.dotted_name()?);
        let span = self.since(start);
        let alias = self.accept("as").then(|| self.name()).transpose()?;
        let name = alias.or(written.split('.').next()).unwrap_or_default();
        self.declared.bound.push(name.into());
        Ok(Import {
            name: Identifier::new(name),
            binds_root: module.is_none() && alias.is_none(),
            path: module.map_or(written.clone(), |module| format!("{module}.{written}")),
            span,
        })
    }

    fn import_from(&mut self) -> Result<StatementKind> {
        let module = self.dotted_name()?;
        self.expect("import")?;
        if self.sees("*") && !self.is_in_function {
            self.advance();
            return Ok(StatementKind::ImportAll(module));
        }
        let imports = match self.accept("(") {
            true => self.list(")", |it| it.import(Some(&module)))?,
            false => self.separated(|it| it.import(Some(&module)))?,
        };
        Ok(match &*module {
            "__future__" => StatementKind::Pass,
            _ => StatementKind::Import(imports),
        })
    }

    fn assignment_or_value(&mut self) -> Result<StatementKind> {
        let mut value = self.expressions()?;
        if let Token::Symbol(symbol) = self.peek()
            && let Some((operator, _)) = symbol.strip_suffix('=').and_then(infix_operator)
        {
            if matches!(value.term, SyntaxTerm::Tuple(_) | SyntaxTerm::List(_)) {
                return self.refuse(value.span, "only one thing can be updated at a time");
            }
            self.bind_target(&value)?;
            let link = Link {
                operator,
                span: self.advance(),
                operand: self.expressions()?,
            };
            return Ok(StatementKind::Update(value, link));
        }
        // An annotation has no effect.
        if matches!(value.term, SyntaxTerm::Name(_)) && self.accept(":") {
            self.expression()?;
            if !self.sees("=") {
                return Ok(StatementKind::Pass);
            }
        }
        let mut targets = Vec::new();
        while self.accept("=") {
            self.bind_target(&value)?;
            targets.push(replace(&mut value, self.expressions()?));
        }
        Ok(match targets.is_empty() {
            true => StatementKind::Evaluate(value),
            false => StatementKind::Assign(targets, value),
        })
    }

    fn bind_target(&mut self, target: &Expression) -> Result<()> {
        let mut bound = take(&mut self.declared.bound);
        self.check_target(target, &mut bound)?;
        self.declared.bound = bound;
        Ok(())
    }

    /// Refuses what cannot be assigned to, and adds the names that a target binds.
    pub fn check_target(&self, target: &Expression, bound: &mut Vec<Arc<str>>) -> Result<()> {
        match &target.term {
            SyntaxTerm::Name(name) => bound.push(name.text.clone()),
            SyntaxTerm::Subscript(_) | SyntaxTerm::Attribute(..) => {}
            SyntaxTerm::Starred(inner) => self.check_target(inner, bound)?,
            SyntaxTerm::Tuple(items) | SyntaxTerm::List(items) => {
                let mut stars = items
                    .iter()
                    .filter(|it| matches!(it.term, SyntaxTerm::Starred(_)));
                if let Some(second) = stars.nth(1) {
                    return self.refuse(second.span, "only one name can take the rest");
                }
                for item in items {
                    self.check_target(item, bound)?;
                }
            }
            _ => return self.refuse(target.span, "this cannot be assigned to; '==' compares"),
        }
        Ok(())
    }
}
