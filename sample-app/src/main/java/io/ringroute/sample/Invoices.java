package io.ringroute.sample;

import java.util.List;
import java.util.UUID;
import org.springframework.data.jpa.repository.JpaRepository;

/** An ordinary JPA repository. */
public interface Invoices extends JpaRepository<Invoice, UUID> {

    List<Invoice> findTop20ByPaidFalse();
}
