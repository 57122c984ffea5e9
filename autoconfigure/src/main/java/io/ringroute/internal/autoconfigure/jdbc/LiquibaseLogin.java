package io.ringroute.internal.autoconfigure.jdbc;

import org.springframework.boot.liquibase.autoconfigure.LiquibaseConnectionDetails;

/** Keeps Boot from applying spring.liquibase.user, which is applied to each shard instead. */
public final class LiquibaseLogin extends NoConnectionDetails implements LiquibaseConnectionDetails {}
