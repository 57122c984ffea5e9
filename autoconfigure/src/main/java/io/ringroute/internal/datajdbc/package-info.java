/** Routes Spring Data JDBC's aggregates, and limits them to the scope's tenant. */
@NullMarked
package io.ringroute.internal.datajdbc;

import org.jspecify.annotations.NullMarked;
