/// A composed stack.
pub struct Stack {
    pub(crate) bytes: Vec<u8>,
}

impl Stack {
    /// The whole stack as one component.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
