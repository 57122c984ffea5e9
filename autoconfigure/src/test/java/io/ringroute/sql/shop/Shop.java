package io.ringroute.sql.shop;

import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** An application with JPA entities and no repositories. */
@EnableAutoConfiguration
public class Shop {}
