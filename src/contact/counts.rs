//! The statistics that the paper follows, straight from a list of ties.

use super::{Meter, Pair};
use crate::error::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub edges: u64,
    pub two_stars: u64,
    pub triangles: u64,
}

#[derive(Clone, Copy, Default)]
struct Vertex {
    degree: u32,
    /// The range of its higher neighbours in the sorted list.
    start: usize,
    end: usize,
    /// A bit for each higher neighbour, modulo 64.
    signature: u64,
}

impl Counts {
    pub(super) fn of(n: u32, pairs: &[Pair], meter: &mut Meter) -> Result<Self> {
        let mut vertices = meter.collect(n as usize, |_| Vertex::default())?;
        for &[low, high] in pairs {
            vertices[high as usize].degree += 1;
            vertices[low as usize].end += 1;
            vertices[low as usize].signature |= 1 << (high % 64);
            meter.tick(1)?;
        }
        let (mut two_stars, mut filled) = (0, 0);
        for vertex in &mut vertices {
            let degree = u64::from(vertex.degree) + vertex.end as u64;
            two_stars += degree * degree.saturating_sub(1) / 2;
            filled += vertex.end;
            (vertex.start, vertex.end) = (filled, filled);
        }
        // Most ties of a sparse graph have ends whose signatures show that they share no one.
        let mut higher = meter.collect(pairs.len(), |_| 0)?;
        for &[low, high] in pairs {
            let vertex = &mut vertices[low as usize];
            vertex.start -= 1;
            higher[vertex.start] = high;
            meter.tick(1)?;
        }
        let (mut triangles, mut marks) = (0, meter.collect(n as usize, |_| u32::MAX)?);
        for (low, vertex) in (0..n).zip(&vertices) {
            let neighbours = &higher[vertex.start..vertex.end];
            meter.tick(neighbours.len() as u64)?;
            for &neighbour in neighbours {
                marks[neighbour as usize] = low;
            }
            for &neighbour in neighbours {
                let middle = &vertices[neighbour as usize];
                if vertex.signature & middle.signature != 0 {
                    let thirds = &higher[middle.start..middle.end];
                    triangles +=
                        thirds.iter().filter(|&&third| marks[third as usize] == low).count();
                    meter.tick(thirds.len() as u64)?;
                }
            }
        }
        Ok(Counts { edges: pairs.len() as u64, two_stars, triangles: triangles as u64 })
    }
}
