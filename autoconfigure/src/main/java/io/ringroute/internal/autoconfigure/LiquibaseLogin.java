package io.ringroute.internal.autoconfigure;

import org.springframework.boot.liquibase.autoconfigure.LiquibaseConnectionDetails;

/** Keeps Boot from applying spring.liquibase.user, which is applied to each shard instead. */
final class LiquibaseLogin extends NoConnectionDetails implements LiquibaseConnectionDetails {}
