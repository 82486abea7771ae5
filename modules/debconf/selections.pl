# Prints the owner, name, type and value of each question, with tabs between them. A password is printed as
# nothing. If the environment has wanted_NUMBER set to its name, a space and that password, it is printed as "=".
use Debconf::Db;
use Debconf::Template;
use Debconf::Question;

Debconf::Db->load(readonly => 'true');
my %wanted = map { $ENV{$_} => 1 } grep { /^wanted_/ } keys %ENV;
my $questions = Debconf::Question->iterator;
while (my $question = $questions->iterate) {
	my ($name, $type, $value) = ($question->name, $question->type, $question->value // '');
	next if !$type || $type eq 'title' || $type eq 'text';
	$value = $wanted{"$name $value"} ? '=' : '' if $type eq 'password';
	$value =~ s/\n/\\n/g;
	print "$_\t$name\t$type\t$value\n" for split /, /, $question->owners;
}
