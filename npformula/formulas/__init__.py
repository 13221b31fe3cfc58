"""R's formula language: from text and a frame to a design matrix. The only importer of formulaic."""
