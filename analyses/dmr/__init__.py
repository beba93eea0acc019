"""Differentially methylated regions, by the method of dmrff (Suderman et al. 2018)."""
