"""`grd fix`: trying the Critic's repairs on a copy of the code, and keeping the copy if an audit passes it."""
