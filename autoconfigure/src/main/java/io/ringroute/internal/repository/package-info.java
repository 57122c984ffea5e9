/** Routes the methods of Spring Data's SQL repositories: what JPA and Spring Data JDBC do alike. */
@NullMarked
package io.ringroute.internal.repository;

import org.jspecify.annotations.NullMarked;
