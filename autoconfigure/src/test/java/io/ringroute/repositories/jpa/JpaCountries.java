package io.ringroute.repositories.jpa;

public interface JpaCountries extends io.ringroute.repositories.Countries {}
