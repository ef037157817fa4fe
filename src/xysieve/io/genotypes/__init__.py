"""Files of genotypes. Each format gives a `Fileset`, and several of them make one matrix.

A cell counts one allele, from 0 to 2. A haploid call counts twice, as it does in plink2.
"""
