"""Raw Infinium arrays: the IDAT format, the array designs, SeSAMe's preprocessing and quality control."""
