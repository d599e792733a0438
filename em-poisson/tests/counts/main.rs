//! Mixtures of counts against the laws, statrs and closed forms.

mod multinomial;
mod negative_binomial;
mod poisson;
