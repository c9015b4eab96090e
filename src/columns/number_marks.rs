//! Decides whether a column proves what the `.` or `,` in a number such as `1.250` stands for.
//!
//! Such a number is 1.25 or 1250. Only other values of the same column in the same file count as proof, because
//! another column or file may follow another convention.

use crate::options::Dialect;

/// What the values of one column in one file show, if they are read with a given decimal mark.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MarkEvidence {
    /// Values like `1.250` whose mark would separate groups, and those whose mark would be the decimal mark.
    ambiguous_group_count: u64,
    ambiguous_fraction_count: u64,
    /// Values like `1,250.50` or `1,250,000`.
    group_proof_count: u64,
    /// Values like `1.5` or `0.250`, and those that prove the group mark.
    fraction_proof_count: u64,
}

/// The decimal mark that a file's delimiter suggests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum MarkConvention {
    #[default]
    DecimalDot,
    /// Semicolons separate fields where the comma is the decimal mark.
    DecimalComma,
}

impl MarkConvention {
    pub fn of_dialect(dialect: &Dialect) -> Self {
        if dialect.delimiter.trim_ascii() == b";" { Self::DecimalComma } else { Self::DecimalDot }
    }

    /// Whether a fraction such as `1.250` needs proof under `decimal_mark`.
    pub fn requires_fraction_proof(self, decimal_mark: u8) -> bool {
        decimal_mark == b',' || self == Self::DecimalComma
    }
}

impl MarkEvidence {
    /// The evidence of one value that is a valid number with `decimal_mark`.
    pub fn of_value(text: &[u8], decimal_mark: u8) -> Self {
        let is_mark = |byte: &u8| matches!(byte, b'.' | b',');
        let is_numeric = |byte: &u8| byte.is_ascii_digit() || is_mark(byte);
        let (Some(start), Some(last)) = (text.iter().position(is_numeric), text.iter().rposition(is_numeric)) else {
            return Self::default();
        };
        let body = &text[start..=last];
        if let [whole @ .., mark, b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] = body
            && is_mark(mark)
            && matches!(whole, [b'1'..=b'9', rest @ ..] if rest.len() <= 2 && rest.iter().all(u8::is_ascii_digit))
        {
            let is_fraction = *mark == decimal_mark;
            return Self {
                ambiguous_group_count: (!is_fraction).into(),
                ambiguous_fraction_count: is_fraction.into(),
                ..Self::default()
            };
        }
        Self {
            group_proof_count: body.iter().any(|byte| is_mark(byte) && *byte != decimal_mark).into(),
            fraction_proof_count: body.iter().any(is_mark).into(),
            ..Self::default()
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.ambiguous_group_count += other.ambiguous_group_count;
        self.ambiguous_fraction_count += other.ambiguous_fraction_count;
        self.group_proof_count += other.group_proof_count;
        self.fraction_proof_count += other.fraction_proof_count;
    }

    pub fn has_group_proof(self) -> bool {
        self.group_proof_count > 0
    }

    pub fn has_fraction_proof(self) -> bool {
        self.fraction_proof_count > 0
    }

    pub fn lacks_group_proof(self) -> bool {
        self.ambiguous_group_count > 0 && !self.has_group_proof()
    }

    pub fn lacks_fraction_proof(self) -> bool {
        self.ambiguous_fraction_count > 0 && !self.has_fraction_proof()
    }

    /// Whether the proofs of a fraction are so few that they may be typing errors among grouped integers.
    pub fn has_only_stray_fraction_proof(self, decimal_mark: u8, convention: MarkConvention) -> bool {
        let (proof_count, ambiguous_count) = (self.fraction_proof_count, self.ambiguous_fraction_count);
        let is_expected_mark = decimal_mark == b',' && convention == MarkConvention::DecimalComma;
        // A tenth of the numbers with three decimals end in a zero, and so have fewer if that is left out.
        let is_frequent = proof_count >= 2 && (is_expected_mark || 20 * proof_count >= ambiguous_count);
        proof_count < ambiguous_count && !is_frequent && !self.has_group_proof()
    }
}
