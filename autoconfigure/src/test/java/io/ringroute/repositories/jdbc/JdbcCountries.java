package io.ringroute.repositories.jdbc;

public interface JdbcCountries extends io.ringroute.repositories.Countries {}
