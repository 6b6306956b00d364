"""Fresh processes without the wait: the pool, its template and forks, and the notebook driver."""
