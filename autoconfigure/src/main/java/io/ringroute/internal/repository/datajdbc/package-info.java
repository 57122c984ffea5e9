/** Routes, confines and scatters the aggregates of Spring Data JDBC, below its repositories and its template. */
@NullMarked
package io.ringroute.internal.repository.datajdbc;

import org.jspecify.annotations.NullMarked;
