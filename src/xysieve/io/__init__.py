"""From bytes and objects to cells and blocks. What a table means is for `xysieve.study` to find."""
