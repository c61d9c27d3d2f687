//! Large arrays that are read at random.

/// An empty vector, on huge pages if it is large and the system gives them on request. With small
/// pages, finding an address costs as much as fetching what is there.
pub fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let vector = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const PAGE: usize = 2 << 20;
        let skipped = vector.as_ptr().addr().wrapping_neg() % PAGE;
        let length = (capacity * size_of::<T>()).saturating_sub(skipped) / PAGE * PAGE;
        if length > 0 {
            let start = vector.as_ptr().wrapping_byte_add(skipped).cast_mut();
            // SAFETY: the range lies within the allocation, and this advice changes no contents.
            unsafe { libc::madvise(start.cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    vector
}
