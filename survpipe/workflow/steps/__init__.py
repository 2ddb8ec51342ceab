"""One module for each rule: read its inputs, call the layers below, write its outputs."""
