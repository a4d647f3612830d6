export default (client) => client.command('admit');
